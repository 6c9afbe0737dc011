// Builds the coverage summary, the notes and the events that accompany the rows of a result.
import { type Day, type DayRange, listDays } from '../core/dates.ts';
import { matchesPropertyName } from '../core/property-names.ts';
import type { AnalysisResult, CalendarEvent, Note, Period } from './analysis.ts';
import { countSelectedDays, type Coverage, type DaySelection, type DayStatus } from './coverage.ts';
import { GOOGLE_EVENTS } from './google-events.ts';
import { compareText } from './metrics.ts';
import { countDays, isWholeMonths, listRanges } from './periods.ts';
import { listAccounts, type Scope } from './scope.ts';
import { type FactTable, SEARCH_CONSOLE_TABLES } from './tables.ts';

export type ResultDetails = Omit<AnalysisResult, 'rows' | 'totalRowCount'>;

interface DetailsInput {
  scope: Scope;
  coverage: Coverage;
  tables: readonly FactTable[];
  period: Period;
  /** The compared days of the period, if the analysis compares days one to one. */
  comparedDays?: DaySelection;
}

/** For each status other than `complete`: the affected days of each site. */
type AffectedDays = Map<DayStatus, DaySelection>;

const MAX_NAMED_SITES = 5;

const STATUS_NOTES = {
  missing: { code: 'unknown_days', text: 'Days that have not been read are left out' },
  fresh: { code: 'unknown_days', text: 'Days that are not final are left out' },
  capped: { code: 'incomplete_days', text: "Days that reached the provider's row limit lack their smallest rows" },
  partial: { code: 'incomplete_days', text: "Days whose rows fall short of the provider's total lack some traffic" },
} as const;

export const formatRange = ({ from, to }: DayRange): string => `${from} to ${to}`;

/** Ignores a nested site on days when a wider site is known, because it is not counted then. */
function findAffectedDays({ scope, coverage, tables }: DetailsInput, days: readonly Day[]): AffectedDays {
  const affectedDays: AffectedDays = new Map();
  for (const site of scope.sites) {
    const widerSites = site.widerUrls.length > 0 ? scope.sites.filter(({ url }) => site.widerUrls.includes(url)) : [];
    for (const day of days) {
      const status = coverage.getStatus(site, tables, day);
      if (!status || status === 'complete' || widerSites.some((widerSite) => coverage.isKnown(widerSite, tables, day)))
        continue;
      affectedDays.getOrInsert(status, new Map()).getOrInsert(site.url, []).push(day);
    }
  }
  return affectedDays;
}

function listSiteNames(names: readonly string[]): string {
  const omittedCount = names.length - MAX_NAMED_SITES;
  return names.slice(0, MAX_NAMED_SITES).join(', ') + (omittedCount > 0 ? ` and ${omittedCount} more` : '');
}

function* buildStatusNotes(affectedDays: AffectedDays): Iterable<Note> {
  for (const [status, { code, text }] of Object.entries(STATUS_NOTES)) {
    const entries = [...(affectedDays.get(status as DayStatus) ?? [])];
    if (entries.length > 0)
      yield { code, message: `${text}: ${listSiteNames(entries.map(([url, days]) => `${days.length} of ${url}`))}.` };
  }
}

function* buildTableNotes({ scope, tables }: DetailsInput): Iterable<Note> {
  for (const { table, report, columns } of tables) {
    const urls = scope.sites.filter(({ startDates }) => !startDates.has(table)).map(({ url }) => url);
    if (urls.length > 0) {
      yield {
        code: 'not_configured',
        message: `Left out, because the report ${report} is not kept for the search type ${scope.searchType}: ${listSiteNames(urls)}.`,
      };
    }
    if (columns.length > 1 && columns.includes('query')) {
      yield {
        code: 'anonymised_queries',
        message: `The figures come from ${table}, which counts each page separately and has no anonymised queries.`,
      };
    }
  }
}

function* buildPeriodNotes({ period, comparedDays }: DetailsInput, knownDays: DaySelection): Iterable<Note> {
  const dayCount = countDays(period);
  const knownDayCount = countSelectedDays(knownDays);
  if (knownDayCount < dayCount) {
    yield {
      code: 'unknown_days',
      message: `${knownDayCount} of the ${dayCount} days from ${formatRange(period)} have final data.`,
    };
  }
  if (!period.previous || !comparedDays || knownDayCount === 0) return;
  if (comparedDays.size === 0) {
    yield {
      code: 'comparison',
      message: `Nothing is compared: no known day has a known counterpart in ${formatRange(period.previous)}.`,
    };
    return;
  }
  const reducedSites = [...knownDays].flatMap(([url, days]) => {
    const comparedDayCount = comparedDays.get(url)?.length ?? 0;
    return comparedDayCount < days.length ? [`${comparedDayCount} of ${days.length} for ${url}`] : [];
  });
  if (reducedSites.length > 0) {
    yield {
      code: 'comparison',
      message: `Only days with a known counterpart are compared: ${listSiteNames(reducedSites)}.`,
    };
  }
  const previousDayCount = countDays(period.previous);
  if (previousDayCount !== dayCount && !(isWholeMonths(period) && isWholeMonths(period.previous))) {
    yield {
      code: 'comparison',
      message: `The periods differ in length: ${dayCount} days against ${previousDayCount}.`,
    };
  }
}

function listEvents(scope: Scope, period: Period): CalendarEvent[] {
  const annotations = listAccounts(scope).flatMap(({ id, annotations: accountAnnotations = [] }) =>
    accountAnnotations
      .filter(({ site }) => site === undefined || scope.sites.some(({ url }) => matchesPropertyName(site, url)))
      .map(({ date, ...fields }): CalendarEvent => ({
        kind: 'annotation',
        from: date,
        to: date,
        ...fields,
        accountId: id,
      })),
  );
  const googleEvents = GOOGLE_EVENTS.flatMap(({ searchType = scope.searchType, ...event }) =>
    scope.tables === SEARCH_CONSOLE_TABLES && searchType === scope.searchType ? [event] : [],
  );
  return [...annotations, ...googleEvents]
    .filter((event) => listRanges(period).some(({ from, to }) => event.from <= to && event.to >= from))
    .toSorted((a, b) => compareText(a.from, b.from));
}

function toEventNote(event: CalendarEvent): Note {
  const subject = event.kind === 'ranking_update' ? 'a Google ranking update' : 'a Google logging error';
  return { code: 'google_event', message: `The dates overlap ${subject} (${formatRange(event)}): ${event.text}.` };
}

export const addNotes = (details: ResultDetails, ...notes: Note[]): ResultDetails => ({
  ...details,
  notes: [...notes, ...details.notes],
});

/** Returns a note that names `urls`, or none if there are none. */
export const buildInsufficientDataNotes = (reason: string, urls: readonly string[]): Note[] =>
  urls.length > 0 ? [{ code: 'insufficient_data', message: `${reason}: ${listSiteNames(urls)}.` }] : [];

export function buildResultDetails(input: DetailsInput): ResultDetails {
  const { scope, coverage, tables, period, comparedDays } = input;
  const knownDays = coverage.selectKnownDays(tables, period);
  const affectedDays = findAffectedDays(input, listDays(period));
  const allAffectedDays = findAffectedDays(input, [...new Set(listRanges(period).flatMap(listDays))]);
  const countStatusDays = (status: DayStatus) => countSelectedDays(affectedDays.get(status) ?? new Map());
  const events = listEvents(scope, period);
  const knownDayCount = countSelectedDays(knownDays);
  return {
    period,
    coverage: {
      tables: tables.map(({ table }) => table),
      dayCount: countDays(period),
      knownDayCount,
      comparedDayCount: countSelectedDays(comparedDays ?? new Map()),
      missingDayCount: countStatusDays('missing'),
      freshDayCount: countStatusDays('fresh'),
      cappedDayCount: countStatusDays('capped'),
      partialDayCount: countStatusDays('partial'),
      isComplete: allAffectedDays.size === 0 && knownDayCount === countDays(period),
    },
    notes: [
      ...buildPeriodNotes(input, knownDays),
      ...buildStatusNotes(allAffectedDays),
      ...buildTableNotes(input),
      ...events.filter(({ kind }) => kind !== 'annotation').map(toEventNote),
    ],
    events,
  };
}
