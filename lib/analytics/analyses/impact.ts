import * as z from 'zod';
import { daySchema } from '../../core/config-schemas.ts';
import { addDays, type Day } from '../../core/dates.ts';
import { UsageError } from '../../core/errors.ts';
import { defineAnalysis, paginateRows, type Period } from '../analysis.ts';
import { Coverage } from '../coverage.ts';
import { buildGroupExpression } from '../dimensions.ts';
import { buildFilters, type Filter, joinFilters, listFilterColumns, resolveValue } from '../filters.ts';
import { buildInputSchema, filterShape, paginationShape, rangeShape, scopeShape } from '../input.ts';
import { compareText } from '../metrics.ts';
import { loadExactDays, loadPageClicks, omitNestedSites, type PageClicks, splitPageFilters } from '../page-history.ts';
import { countDays, offsetRange, PERIOD_DAYS, resolvePeriod } from '../periods.ts';
import { addNotes, buildInsufficientDataNotes, buildResultDetails } from '../result-details.ts';
import { listAccounts, loadScope, type Scope, selectScopeTable } from '../scope.ts';
import { DAYS_PER_WEEK } from '../statistics/daily-series.ts';
import { estimateImpact, IMPACT_PERIOD_COUNT } from '../statistics/impact.ts';

/** An earlier period is used only while this share of the compared days remains known in every period. */
const MIN_KEPT_DAY_SHARE = 0.75;

const inputSchema = buildInputSchema({
  ...scopeShape,
  ...rangeShape,
  ...filterShape,
  ...paginationShape,
  date: daySchema.optional(),
});
type ImpactInput = z.output<typeof inputSchema>;

interface Change {
  date: Day;
  pageGroup: string | undefined;
}

/** Takes what `input` omits from the latest annotation that has a page group and agrees with `input`. */
function resolveChange(input: ImpactInput, scope: Scope, hasPageFilter: boolean): Change {
  const date = input.date ?? input.from;
  if (date && (input.pageGroup || hasPageFilter)) return { date, pageGroup: input.pageGroup };
  const annotation = listAccounts(scope)
    .flatMap(({ annotations = [] }) => annotations)
    .filter(({ pageGroup }) => pageGroup !== undefined && pageGroup === (input.pageGroup ?? pageGroup))
    .filter((candidate) => (date ? candidate.date === date : candidate.date <= (input.to ?? scope.lastFinalDay)))
    .toSorted((a, b) => compareText(a.date, b.date))
    .at(-1);
  if (annotation) return { date: annotation.date, pageGroup: annotation.pageGroup };
  throw new UsageError(
    'impact needs the date of a change and the pages that it concerned.',
    'Give a date and a page group or a filter on page, or add an annotation with a `pageGroup` to the config.',
  );
}

/** Returns whole weeks from the day of the change, so that every period has the same weekdays. */
function resolveImpactPeriod(date: Day, to: Day | undefined, lastFinalDay: Day): Period {
  const lastDay = [to ?? addDays(date, PERIOD_DAYS - 1), lastFinalDay].toSorted()[0]!;
  const weekCount = Math.max(1, Math.floor(countDays({ from: date, to: lastDay }) / DAYS_PER_WEEK));
  const period = resolvePeriod({ from: date, to: addDays(date, weekCount * DAYS_PER_WEEK - 1) }, lastFinalDay);
  if (to && to < period.to)
    throw new UsageError(`The period from ${date} to ${to} is shorter than a week.`, 'Choose a later end.');
  return { ...period, previous: offsetRange(period, -countDays(period)) };
}

/**
 * Chooses how many periods of `dayCount` days to use, counting back from the one that starts on `date`, and the days at
 * the offsets that are known in all of them. Returns undefined if the last two periods share less than a week.
 */
export function selectPeriodOffsets(knownDays: ReadonlySet<Day>, date: Day, dayCount: number) {
  const getDay = (periodsBack: number, offset: number) => addDays(date, offset - periodsBack * dayCount);
  let offsets = Array.from({ length: dayCount }, (_, offset) => offset).filter(
    (offset) => knownDays.has(getDay(0, offset)) && knownDays.has(getDay(1, offset)),
  );
  if (offsets.length < DAYS_PER_WEEK) return undefined;
  const minOffsetCount = MIN_KEPT_DAY_SHARE * offsets.length;
  let periodCount = 2;
  for (; periodCount < IMPACT_PERIOD_COUNT; periodCount++) {
    const keptOffsets = offsets.filter((offset) => knownDays.has(getDay(periodCount, offset)));
    if (keptOffsets.length < minOffsetCount) break;
    offsets = keptOffsets;
  }
  const days = Array.from({ length: periodCount }, (_, periodsBack) =>
    offsets.map((offset) => getDay(periodsBack, offset)),
  );
  return { periodCount, comparedDays: days[0]!, days: days.flat().toSorted() };
}

function estimateSiteImpact(pages: readonly PageClicks[], periodCount: number) {
  const selectPages = (isSelected: boolean) =>
    pages
      .filter((page) => page.isSelected === isSelected)
      .map(({ intervalClicks }) => ({ periodClicks: intervalClicks.slice(-periodCount) }));
  const groupPages = selectPages(true);
  const estimate = estimateImpact(groupPages, selectPages(false));
  if (!estimate || !Number.isFinite(estimate.expectedClicks)) return undefined;
  return {
    conclusion: estimate.conclusion,
    effect: estimate.effect,
    lower_bound: estimate.lowerBound,
    upper_bound: estimate.upperBound,
    min_detectable_effect: estimate.minDetectableEffect,
    clicks: estimate.clicks,
    expected_clicks: estimate.expectedClicks,
    previous_clicks: estimate.previousClicks,
    page_count: groupPages.length,
    control_page_count: estimate.controlPageCount,
  };
}

/** Unlike the common filter, it matches a page of `pageGroup` even if an earlier group matches that page too. */
function buildMembershipFilter(scope: Scope, pageGroup: string): Filter {
  const name = resolveValue(scope, 'pageGroup', pageGroup);
  return {
    columns: ['page'],
    condition: `${buildGroupExpression(scope, 'pageGroup', name)} = ${scope.dialect.quoteLiteral(name)}`,
  };
}

export const impactAnalysis = defineAnalysis({
  name: 'impact',
  description:
    'Whether a change on a date worked: a group of pages against matched control pages, with a 95% interval and the smallest detectable effect.',
  inputSchema,
  rowSchema: z.object({
    site_url: z.string(),
    date: z.string(),
    page_group: z.string().nullable(),
    conclusion: z.enum(['increase', 'decrease', 'inconclusive']),
    effect: z.number().describe('0.25 is a gain of 25% over the expected clicks.'),
    lower_bound: z.number(),
    upper_bound: z.number(),
    min_detectable_effect: z.number().describe('The smallest gain that this test finds 80% of the time.'),
    clicks: z.int(),
    expected_clicks: z.number(),
    previous_clicks: z.int(),
    page_count: z.int(),
    control_page_count: z.int(),
    compared_days: z.int(),
  }),
  async execute(input, context) {
    const scope = await loadScope(input, context);
    const { pageFilters, rowFilters } = splitPageFilters(buildFilters(scope, { ...input, pageGroup: undefined }));
    const { date, pageGroup } = resolveChange(input, scope, pageFilters.length > 0);
    if (pageGroup) pageFilters.push(buildMembershipFilter(scope, pageGroup));
    const table = selectScopeTable(scope, ['page', ...listFilterColumns(rowFilters)]);
    const period = resolveImpactPeriod(date, input.to, scope.lastFinalDay);
    const dayCount = countDays(period);
    const history = { from: addDays(date, (1 - IMPACT_PERIOD_COUNT) * dayCount), to: period.to };
    const coverage = await Coverage.load(scope, [table], [history]);
    const exactDays = await loadExactDays(scope, coverage, table, history);
    const usableSites = [...exactDays].flatMap(([url, days]) => {
      const offsets = selectPeriodOffsets(new Set(days), date, dayCount);
      return offsets ? [[url, offsets] as const] : [];
    });
    const offsetsByUrl = omitNestedSites(scope, new Map(usableSites));
    const pagesByUrl = await loadPageClicks(scope, {
      table,
      filters: rowFilters,
      pageCondition: joinFilters(pageFilters),
      days: new Map([...offsetsByUrl].map(([url, { days }]) => [url, days])),
      firstDay: history.from,
      intervalDays: dayCount,
      intervalCount: IMPACT_PERIOD_COUNT,
      minClicks: 1,
    });
    const rows = [...pagesByUrl]
      .flatMap(([url, pages]) => {
        const { periodCount, comparedDays } = offsetsByUrl.get(url)!;
        const estimate = estimateSiteImpact(pages, periodCount);
        return estimate
          ? [{ site_url: url, date, page_group: pageGroup ?? null, ...estimate, compared_days: comparedDays.length }]
          : [];
      })
      .toSorted((a, b) => b.expected_clicks - a.expected_clicks || compareText(a.site_url, b.site_url));
    const comparedDays = new Map([...offsetsByUrl].map(([url, offsets]) => [url, offsets.comparedDays]));
    const notes = buildInsufficientDataNotes(
      'No estimate, which needs a week of final days before and after the change, and clicks on both the group and other pages',
      rows.length === 0 ? scope.sites.map(({ url }) => url) : [],
    );
    return {
      ...paginateRows(rows, input),
      ...addNotes(buildResultDetails({ scope, coverage, tables: [table], period, comparedDays }), ...notes),
    };
  },
});
