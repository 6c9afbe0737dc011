import * as z from 'zod';
import { addDays, countDaysBetween, type Day } from '../../core/dates.ts';
import { defineAnalysis, paginateRows } from '../analysis.ts';
import { Coverage } from '../coverage.ts';
import { buildFilters, joinFilters, listFilterColumns } from '../filters.ts';
import { buildInputSchema, filterShape, paginationShape, rangeShape, scopeShape } from '../input.ts';
import { compareText, sumBy } from '../metrics.ts';
import { loadExactDays, loadPageClicks, omitNestedSites, type PageClicks, splitPageFilters } from '../page-history.ts';
import { countDays, resolvePeriod, YEAR_DAYS } from '../periods.ts';
import { addNotes, buildInsufficientDataNotes, buildResultDetails } from '../result-details.ts';
import { loadScope, selectScopeTable } from '../scope.ts';
import { DAYS_PER_WEEK } from '../statistics/daily-series.ts';
import { DECAY_WINDOW_WEEKS, DECLINE_WEEKS, findDecliningPages, MIN_DECAY_WEEKS } from '../statistics/decay.ts';

const YEAR_WEEKS = YEAR_DAYS / DAYS_PER_WEEK;
/** A page with fewer clicks in all cannot reach the weekly clicks that the test needs. */
const MIN_CLICKS = 10;
const RECENT_WEEKS = 4;

/** For each week of a series: the interval that supplies its clicks, and the factor that extends them to seven days. */
type WeekSources = { index: number; scale: number }[];

/**
 * A week without a known day repeats the week before it, and leading ones are dropped. Returns no weeks if fewer than
 * MIN_DECAY_WEEKS, or none of the last RECENT_WEEKS, have a known day.
 */
export function listWeekSources(knownDayCounts: readonly number[], firstIndex: number, weekCount: number): WeekSources {
  const dayCounts = knownDayCounts.slice(firstIndex, firstIndex + weekCount);
  if (dayCounts.filter(Boolean).length < MIN_DECAY_WEEKS || !dayCounts.slice(-RECENT_WEEKS).some(Boolean)) return [];
  const sources: WeekSources = [];
  for (const [week, dayCount] of dayCounts.entries()) {
    const source = dayCount > 0 ? { index: firstIndex + week, scale: DAYS_PER_WEEK / dayCount } : sources.at(-1);
    if (source) sources.push(source);
  }
  return sources;
}

function countKnownDaysByWeek(days: readonly Day[], firstDay: Day, weekCount: number): number[] {
  const dayCounts = Array.from({ length: weekCount }, () => 0);
  for (const day of days) dayCounts[Math.floor(countDaysBetween(firstDay, day) / DAYS_PER_WEEK)]!++;
  return dayCounts;
}

const computeMean = (values: readonly number[]) => sumBy(values, (value) => value) / values.length;

function findSiteDeclines(url: string, pages: readonly PageClicks[], weeks: WeekSources, lastYearWeeks: WeekSources) {
  const histories = pages.map(({ page, isSelected, intervalClicks }) => {
    const toWeeklyClicks = (sources: WeekSources) => sources.map(({ index, scale }) => intervalClicks[index]! * scale);
    return {
      url: page,
      isSelected,
      weeklyClicks: toWeeklyClicks(weeks),
      lastYearWeeklyClicks: toWeeklyClicks(lastYearWeeks),
    };
  });
  return findDecliningPages(histories)
    .filter(({ page }) => page.isSelected)
    .map(({ page, relativeChange, lostWeeklyClicks, qValue }) => ({
      site_url: url,
      page: page.url,
      baseline_weekly_clicks: computeMean(page.weeklyClicks.slice(0, -DECLINE_WEEKS)),
      recent_weekly_clicks: computeMean(page.weeklyClicks.slice(-RECENT_WEEKS)),
      relative_change: relativeChange,
      lost_weekly_clicks: lostWeeklyClicks,
      q_value: qValue,
      weekly_clicks: page.weeklyClicks.map(Math.round),
    }));
}

export const decayAnalysis = defineAnalysis({
  name: 'decay',
  description:
    "Pages in a lasting decline over 13 weeks, apart from the site's own trend and last year's season. At most 10% of the listed pages are expected to be false.",
  inputSchema: buildInputSchema({ ...scopeShape, ...rangeShape, ...filterShape, ...paginationShape }),
  rowSchema: z.object({
    site_url: z.string(),
    page: z.string(),
    baseline_weekly_clicks: z.number().describe('The mean before the last 13 weeks.'),
    recent_weekly_clicks: z.number().describe('The mean of the last 4 weeks.'),
    relative_change: z.number().describe("Relative to the site's typical page: -0.5 is a halving."),
    lost_weekly_clicks: z.number(),
    q_value: z.number().describe('The smallest false discovery rate at which the page is listed.'),
    weekly_clicks: z.array(z.int()),
  }),
  async execute(input, context) {
    const scope = await loadScope(input, context);
    const filters = buildFilters(scope, input);
    const table = selectScopeTable(scope, ['page', ...listFilterColumns(filters)]);
    const requestedPeriod = resolvePeriod(input, scope.lastFinalDay, DECAY_WINDOW_WEEKS * DAYS_PER_WEEK);
    const weekCount = Math.min(DECAY_WINDOW_WEEKS, Math.ceil(countDays(requestedPeriod) / DAYS_PER_WEEK));
    const period = { ...requestedPeriod, from: addDays(requestedPeriod.to, 1 - weekCount * DAYS_PER_WEEK) };
    const firstDay = addDays(period.from, -YEAR_DAYS);
    const intervalCount = YEAR_WEEKS + weekCount;
    const coverage = await Coverage.load(
      scope,
      [table],
      [period, { from: firstDay, to: addDays(period.to, -YEAR_DAYS) }],
    );
    const exactDays = await loadExactDays(scope, coverage, table, { from: firstDay, to: period.to });

    const weeksByUrl = new Map<string, [current: WeekSources, lastYear: WeekSources]>();
    for (const [url, days] of exactDays) {
      const dayCounts = countKnownDaysByWeek(days, firstDay, intervalCount);
      const weeks = listWeekSources(dayCounts, YEAR_WEEKS, weekCount);
      if (weeks.length > 0) weeksByUrl.set(url, [weeks, listWeekSources(dayCounts, 0, weekCount)]);
    }
    const testedSites = omitNestedSites(scope, weeksByUrl);
    // Pages outside the filters are read too, because the site's trend is estimated from all of them.
    const { pageFilters, rowFilters } = splitPageFilters(filters);
    const pagesByUrl = await loadPageClicks(scope, {
      table,
      filters: rowFilters,
      pageCondition: joinFilters(pageFilters),
      days: new Map([...exactDays].filter(([url]) => testedSites.has(url))),
      firstDay,
      intervalDays: DAYS_PER_WEEK,
      intervalCount,
      minClicks: MIN_CLICKS,
    });
    const rows = [...pagesByUrl]
      .flatMap(([url, pages]) => findSiteDeclines(url, pages, ...testedSites.get(url)!))
      .toSorted((a, b) => b.lost_weekly_clicks - a.lost_weekly_clicks || compareText(a.page, b.page));
    const untestedUrls = scope.sites
      .filter(({ url, widerUrls }) => ![url, ...widerUrls].some((candidate) => testedSites.has(candidate)))
      .map(({ url }) => url);
    const notes = buildInsufficientDataNotes(
      `Not tested, for lack of ${MIN_DECAY_WEEKS} weeks of page data up to the end of the period`,
      untestedUrls,
    );
    return {
      ...paginateRows(rows, input),
      ...addNotes(buildResultDetails({ scope, coverage, tables: [table], period }), ...notes),
    };
  },
});
