import * as z from 'zod';
import type { Day } from '../../core/dates.ts';
import { defineAnalysis, paginateRows, queryRows } from '../analysis.ts';
import { Coverage, type DaySelection } from '../coverage.ts';
import { buildFactsSubquery } from '../facts.ts';
import { buildFilters, buildNonBrandFilters, type Filter, joinFilters, listFilterColumns } from '../filters.ts';
import { buildInputSchema, filterShape, paginationShape, rangeShape, scopeShape } from '../input.ts';
import { compareText, divideOrNull, nullableNumber, sumBy } from '../metrics.ts';
import { splitPageFilters } from '../page-history.ts';
import { resolvePeriod } from '../periods.ts';
import { buildResultDetails } from '../result-details.ts';
import { loadScope, type Scope, selectScopeTable } from '../scope.ts';
import { buildFlag, buildSelectList, buildSum } from '../sql.ts';
import type { FactTable } from '../tables.ts';
import { MIN_SHARE_DIVISOR } from '../thresholds.ts';

const MIN_QUERY_IMPRESSIONS = 50;
/** A page takes turns only if it has the most impressions on this many days. */
const MIN_LEADING_DAYS = 2;
/** Pages are shown together if over this share of the other pages' impressions came with another page of the site. */
const MAX_JOINT_SHARE = 0.5;
const WITHOUT_FRAGMENTS: Filter = { columns: ['page'], condition: "f.page NOT LIKE '%#%'" };

/** One page's traffic for one query in one country. */
interface PageRow {
  site_url: string;
  query: string;
  country: string;
  page: string;
  is_selected: number;
  clicks: number;
  impressions: number;
  weighted_position: number | null;
  leading_days: number;
  first_leading_day: Day | null;
  last_leading_day: Day | null;
}

/** A query's impressions, counted for each page and counted once for each search. */
interface OverlapRow {
  site_url: string;
  query: string;
  page_impressions: number;
  search_impressions: number;
}

interface QuerySource {
  scope: Scope;
  pageTable: FactTable;
  queryTable: FactTable;
  days: { period: DaySelection };
}

/** Selects the pages of each query that has two or more with a large share, and the days on which each page led. */
function buildPagesQuery(
  { scope, pageTable: table, days }: QuerySource,
  filters: readonly Filter[],
  brandFilters: readonly Filter[],
): string {
  const { dialect } = scope;
  const { pageFilters, rowFilters } = splitPageFilters(filters);
  const columns = {
    query: 'f.query',
    page: 'f.page',
    country: table.columns.includes('country') ? 'f.country' : 'LEFT(f.page, 0)',
  };
  const facts = buildFactsSubquery(scope, { table, filters: [...rowFilters, WITHOUT_FRAGMENTS], days, columns });
  const buildQueryKey = (alias: string) => `${alias}.site_url, ${dialect.buildGroupingKey(`${alias}.query`)}`;
  const buildMetricSums = (alias: string) =>
    `${buildSum(dialect, `${alias}.clicks`)} AS clicks, ${buildSum(dialect, `${alias}.impressions`)} AS impressions, SUM(${alias}.weighted_position) AS weighted_position`;
  const keyColumns = ['site_url', 'query', 'country', 'page'];
  // Few queries have two large pages, so finding them first keeps the daily ranking small.
  return `WITH page_totals AS (
  SELECT r.site_url AS site_url, r.query AS query, SUM(r.impressions) AS impressions FROM ${facts} AS r GROUP BY ${buildQueryKey('r')}, r.page
), candidates AS (
  SELECT f.query AS query FROM page_totals AS f GROUP BY ${buildQueryKey('f')}
  HAVING SUM(f.impressions) >= ${MIN_QUERY_IMPRESSIONS} AND (SUM(f.impressions) - MAX(f.impressions)) * ${MIN_SHARE_DIVISOR} >= SUM(f.impressions)
    AND ${joinFilters(brandFilters)}
), page_days AS (
  SELECT ${buildSelectList('r', [...keyColumns, 'date'])}, ${buildMetricSums('r')}
  FROM ${facts} AS r WHERE r.query IN (SELECT c.query FROM candidates AS c) GROUP BY ${buildQueryKey('r')}, r.country, r.page, r.date
), ranked_days AS (
  SELECT d.*, ROW_NUMBER() OVER (PARTITION BY ${buildQueryKey('d')}, d.country, d.date ORDER BY d.impressions DESC, d.page) AS page_rank
  FROM page_days AS d
)
SELECT ${buildSelectList('f', keyColumns)}, ${buildFlag(joinFilters(pageFilters))} AS is_selected, ${buildMetricSums('f')},
  ${buildSum(dialect, '1', 'f.page_rank = 1')} AS leading_days,
  MIN(CASE WHEN f.page_rank = 1 THEN f.date END) AS first_leading_day, MAX(CASE WHEN f.page_rank = 1 THEN f.date END) AS last_leading_day
FROM ranked_days AS f GROUP BY ${buildQueryKey('f')}, f.country, f.page HAVING ${joinFilters(brandFilters)}`;
}

function buildOverlapQuery({ scope, pageTable, queryTable, days }: QuerySource): string {
  const { dialect } = scope;
  const buildSide = (table: FactTable, filters: Filter[], isPage: number) =>
    `SELECT ${buildSelectList('r', ['site_url', 'query', 'impressions'])}, ${isPage} AS is_page
  FROM ${buildFactsSubquery(scope, { table, filters, days, columns: { query: 'f.query' } })} AS r`;
  return `SELECT u.site_url AS site_url, u.query AS query, ${buildSum(dialect, 'u.impressions', 'u.is_page = 1')} AS page_impressions,
  ${buildSum(dialect, 'u.impressions', 'u.is_page = 0')} AS search_impressions
FROM (${buildSide(pageTable, [WITHOUT_FRAGMENTS], 1)} UNION ALL ${buildSide(queryTable, [], 0)}) AS u
GROUP BY u.site_url, ${dialect.buildGroupingKey('u.query')} HAVING SUM(u.impressions * u.is_page) >= ${MIN_QUERY_IMPRESSIONS}`;
}

/** Whether each page led again after the other had. A page that replaced the other once does not alternate with it. */
function areAlternating(a: PageRow, b: PageRow): boolean {
  if (a.page === b.page || a.country !== b.country || Math.min(a.leading_days, b.leading_days) < MIN_LEADING_DAYS)
    return false;
  return a.first_leading_day! < b.last_leading_day! && b.first_leading_day! < a.last_leading_day!;
}

const rowSchema = z.object({
  site_url: z.string(),
  query: z.string(),
  page_count: z.int(),
  pages: z
    .array(z.object({ page: z.string(), clicks: z.int(), impressions: z.int(), position: nullableNumber }))
    .describe('The pages that take turns, with the most clicks first.'),
  clicks: z.int(),
  impressions: z.int(),
  clicks_at_stake: z.number().describe("The gain if all these impressions had the best page's CTR."),
});

function sumPageRows(page: string, rows: readonly PageRow[]) {
  const impressions = sumBy(rows, (row) => row.impressions);
  const weightedPosition = sumBy(rows, (row) => row.weighted_position ?? 0);
  return {
    page,
    clicks: sumBy(rows, (row) => row.clicks),
    impressions,
    position: divideOrNull(weightedPosition, impressions) || null,
  };
}

/** `rows` are those of one site and query. */
function findCompetition(
  rows: readonly PageRow[],
  overlap: OverlapRow | undefined,
): z.output<typeof rowSchema> | undefined {
  const queryImpressions = sumBy(rows, (row) => row.impressions);
  if (!overlap || queryImpressions < MIN_QUERY_IMPRESSIONS) return undefined;
  const allPages = [...Map.groupBy(rows, (row) => row.page)].map(([page, pageRows]) => sumPageRows(page, pageRows));
  const largePages = allPages.filter(({ impressions }) => impressions * MIN_SHARE_DIVISOR >= queryImpressions);
  const largeRows = rows.filter((row) => largePages.some(({ page }) => page === row.page));
  const alternatingRows = largeRows.filter((row) => largeRows.some((otherRow) => areAlternating(row, otherRow)));
  if (!alternatingRows.some((row) => row.is_selected === 1)) return undefined;

  const otherPagesShare = 1 - Math.max(...largePages.map(({ impressions }) => impressions)) / queryImpressions;
  const jointImpressions = overlap.page_impressions - overlap.search_impressions;
  if (jointImpressions > MAX_JOINT_SHARE * otherPagesShare * overlap.page_impressions) return undefined;

  const pages = largePages
    .filter(({ page }) => alternatingRows.some((row) => row.page === page))
    .toSorted((a, b) => b.clicks - a.clicks || compareText(a.page, b.page));
  const clicks = sumBy(pages, (page) => page.clicks);
  const impressions = sumBy(pages, (page) => page.impressions);
  const bestCtr = Math.max(...pages.map((page) => page.clicks / page.impressions));
  const { site_url, query } = overlap;
  return {
    site_url,
    query,
    page_count: pages.length,
    pages,
    clicks,
    impressions,
    clicks_at_stake: Math.max(0, bestCtr * impressions - clicks),
  };
}

const toQueryKey = ({ site_url, query }: { site_url: string; query: string }): string => `${site_url} ${query}`;

export const cannibalizationAnalysis = defineAnalysis({
  name: 'cannibalization',
  description:
    'Queries for which pages take turns. Brand queries, links to a part of a page and results shown together do not count.',
  inputSchema: buildInputSchema({ ...scopeShape, ...rangeShape, ...filterShape, ...paginationShape }),
  rowSchema,
  async execute(input, context) {
    const scope = await loadScope(input, context);
    const filters = buildFilters(scope, input);
    const pageTable = selectScopeTable(scope, ['page', 'query', ...listFilterColumns(filters)]);
    const queryTable = selectScopeTable(scope, ['query']);
    const tables = [...new Set([pageTable, queryTable])];
    const period = resolvePeriod(input, scope.lastFinalDay);
    const coverage = await Coverage.load(scope, tables, [period]);
    const source = { scope, pageTable, queryTable, days: { period: coverage.selectKnownDays(tables, period) } };
    const [pageRows, overlapRows] = await Promise.all([
      queryRows<PageRow>(scope, buildPagesQuery(source, filters, input.brand ? [] : buildNonBrandFilters(scope))),
      queryRows<OverlapRow>(scope, buildOverlapQuery(source)),
    ]);
    const overlapByKey = new Map(overlapRows.map((row) => [toQueryKey(row), row]));
    const rows = [...Map.groupBy(pageRows, toQueryKey)]
      .flatMap(([key, queryPageRows]) => findCompetition(queryPageRows, overlapByKey.get(key)) ?? [])
      .toSorted(
        (a, b) =>
          b.clicks_at_stake - a.clicks_at_stake ||
          b.impressions - a.impressions ||
          compareText(toQueryKey(a), toQueryKey(b)),
      );
    return { ...paginateRows(rows, input), ...buildResultDetails({ scope, coverage, tables, period }) };
  },
});
