// Reads each page's clicks in consecutive intervals of equal length, for `decay` and `impact`.
import type { Day, DayRange } from '../core/dates.ts';
import { queryRows } from './analysis.ts';
import type { Coverage, DaySelection } from './coverage.ts';
import { buildFactsSubquery } from './facts.ts';
import type { Filter } from './filters.ts';
import { loadHiddenClickBounds } from './hidden-clicks.ts';
import type { Scope } from './scope.ts';
import { buildDateLiteral, buildSum } from './sql.ts';
import type { FactTable } from './tables.ts';

interface HistoryOptions {
  table: FactTable;
  /** Which rows count. */
  filters: readonly Filter[];
  /** Which pages are `isSelected`: a condition on the alias `f` that reads only `site_url` and `page`. */
  pageCondition: string;
  days: DaySelection;
  /** The first day of the interval with index 0. */
  firstDay: Day;
  intervalDays: number;
  intervalCount: number;
  /** Pages with fewer clicks in all are omitted. */
  minClicks: number;
}

export interface PageClicks {
  page: string;
  isSelected: boolean;
  intervalClicks: number[];
}

/** Selects each site's known days on which no page with clicks can be absent. A nested site keeps its own days. */
export async function loadExactDays(
  scope: Scope,
  coverage: Coverage,
  table: FactTable,
  range: DayRange,
): Promise<DaySelection> {
  const knownDays = new Map(scope.sites.flatMap((site) => [...coverage.selectKnownDays([table], range, [site])]));
  const bounds = await loadHiddenClickBounds(scope, coverage, table, [knownDays]);
  return new Map([...knownDays].map(([url, days]) => [url, days.filter((day) => !bounds.get(url)?.get(day))]));
}

/** Omits from `entries`, which is indexed by URL, each site for which a wider site has an entry too. */
export function omitNestedSites<Value>({ sites }: Scope, entries: ReadonlyMap<string, Value>): Map<string, Value> {
  const nestedSites = sites.filter(({ widerUrls }) => widerUrls.some((url) => entries.has(url)));
  return new Map([...entries].filter(([url]) => !nestedSites.some((site) => site.url === url)));
}

/** Returns the pages of each site's URL. */
export async function loadPageClicks(scope: Scope, options: HistoryOptions): Promise<Map<string, PageClicks[]>> {
  const { dialect } = scope;
  const { table, filters, intervalCount } = options;
  const columns = {
    page: 'f.page',
    interval_index: `FLOOR(${dialect.castToFloat(`f.date - ${buildDateLiteral(options.firstDay)}`)} / ${options.intervalDays})`,
  };
  const names = Array.from({ length: intervalCount }, (_, index) => `clicks_${index}`);
  const sums = names.map((name, index) => `${buildSum(dialect, 'f.clicks', `f.interval_index = ${index}`)} AS ${name}`);
  const rows = await queryRows<{ site_url: string; page: string; is_selected: number } & Record<string, number>>(
    scope,
    `SELECT f.site_url AS site_url, f.page AS page, CASE WHEN ${options.pageCondition} THEN 1 ELSE 0 END AS is_selected,
  ${sums.join(',\n  ')}
FROM (
  SELECT r.site_url AS site_url, r.page AS page, r.interval_index AS interval_index, SUM(r.clicks) AS clicks
  FROM ${buildFactsSubquery(scope, { table, filters, days: { period: options.days }, columns })} AS r
  WHERE r.clicks > 0 GROUP BY r.site_url, r.page, r.interval_index
) AS f
GROUP BY f.site_url, f.page HAVING SUM(f.clicks) >= ${options.minClicks} ORDER BY f.page`,
  );
  const pagesByUrl = new Map<string, PageClicks[]>();
  for (const row of rows) {
    pagesByUrl
      .getOrInsert(row.site_url, [])
      .push({ page: row.page, isSelected: row.is_selected === 1, intervalClicks: names.map((name) => row[name]!) });
  }
  return pagesByUrl;
}

/** Separates the filters that choose pages from those that choose each page's rows. */
export function splitPageFilters(filters: readonly Filter[]): { pageFilters: Filter[]; rowFilters: Filter[] } {
  const isPageFilter = ({ columns }: Filter) => columns.every((column) => column === 'page');
  return { pageFilters: filters.filter(isPageFilter), rowFilters: filters.filter((filter) => !isPageFilter(filter)) };
}
