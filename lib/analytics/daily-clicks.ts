import type { Day } from '../core/dates.ts';
import { queryRows } from './analysis.ts';
import type { DaySelection } from './coverage.ts';
import { buildFactsSubquery } from './facts.ts';
import type { Selection } from './selection.ts';
import { buildSum } from './sql.ts';

/** Returns the filtered clicks of each site's URL on each of its `days`. Without filters, it runs no query. */
export async function loadDailyClicks(
  { scope, coverage, table, filters }: Pick<Selection, 'scope' | 'coverage' | 'table' | 'filters'>,
  days: DaySelection,
): Promise<Map<string, Map<Day, number>>> {
  const clicksByUrl = new Map<string, Map<Day, number>>();
  for (const site of scope.sites) {
    const getInitialClicks = (day: Day) => (filters.length === 0 ? coverage.getSlice(site, table, day)!.clicks : 0);
    clicksByUrl.set(site.url, new Map(days.get(site.url)?.map((day) => [day, getInitialClicks(day)])));
  }
  if (filters.length === 0) return clicksByUrl;
  const rows = await queryRows<{ site_url: string; date: Day; clicks: number }>(
    scope,
    `SELECT r.site_url AS site_url, r.date AS "date", ${buildSum(scope.dialect, 'r.clicks')} AS clicks
FROM ${buildFactsSubquery(scope, { table, filters, days: { period: days } })} AS r GROUP BY r.site_url, r.date`,
  );
  for (const { site_url: url, date, clicks } of rows) clicksByUrl.get(url)!.set(date, clicks);
  return clicksByUrl;
}
