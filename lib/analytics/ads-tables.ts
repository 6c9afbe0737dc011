// Presents Google Ads to the shared scope and coverage code, with each customer as a site without a search type.
import { selectAccounts } from '../core/account-selection.ts';
import { sliceVersionsTable } from '../core/slice-versions.ts';
import type { Dialect } from '../core/warehouse.ts';
import type { AnalysisContext } from './analysis.ts';
import { loadScope, NoDataError, type Scope } from './scope.ts';
import { buildFlag, buildSelectList } from './sql.ts';
import type { FactTable } from './tables.ts';

export const MICROS_PER_UNIT = 1_000_000;

export const buildAdsTable = (report: string): FactTable => ({ report, table: `ads_${report}`, columns: [] });

export const SEARCH_TERMS_TABLE = buildAdsTable('search_terms');

/** Disjoint from SEARCH_TERMS_TABLE, so that the rows of both can be added. */
const PERFORMANCE_MAX_TERMS_TABLE = buildAdsTable('pmax_search_terms');

/** A day of search terms is `missing` if it lacks the Performance Max terms, although an earlier day has them. */
function buildCoverageSource(dialect: Dialect): string {
  const isPerformanceMax = `s.table_name = '${PERFORMANCE_MAX_TERMS_TABLE.table}'`;
  return `(SELECT s.property AS site_url, s.variant AS search_type, SUBSTRING(s.table_name, 5) AS report,
  ${buildSelectList('s', ['date', 'clicks', 'impressions'])}, s.clicks AS control_clicks,
  CASE WHEN s.table_name = '${SEARCH_TERMS_TABLE.table}' AND MAX(${buildFlag(isPerformanceMax)}) OVER (PARTITION BY s.property, s.date) = 0
    AND s.date > MIN(CASE WHEN ${isPerformanceMax} THEN s.date END) OVER (PARTITION BY s.property) THEN 'missing' ELSE s.status END AS status
FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s WHERE LEFT(s.table_name, 4) = 'ads_')`;
}

/** Returns the customers that keep `table`. `input.site` is a customer id. */
export async function loadAdsScope(
  input: { account?: string; site?: string },
  context: AnalysisContext,
  table: FactTable,
): Promise<Scope> {
  if (!selectAccounts(context.config, input.account).some(({ googleAds }) => googleAds)) {
    throw new NoDataError(
      'No selected account reads Google Ads.',
      'Add `googleAds: {}` to an account, and run `searchlode sync`.',
    );
  }
  return loadScope(
    { ...input, type: '' },
    { ...context, tables: { buildCoverageSource, totals: table, breakdowns: [] } },
  );
}

const SEARCH_TERM_COLUMNS = [
  'customer_id',
  'date',
  'search_term',
  'currency_code',
  'clicks',
  'impressions',
  'cost_micros',
  'conversions',
  'conversions_value',
];

/** Returns a subquery with the daily rows of every paid search term. */
export function buildSearchTermsSource(dialect: Dialect): string {
  const queries = [SEARCH_TERMS_TABLE, PERFORMANCE_MAX_TERMS_TABLE].map(
    ({ table }) => `SELECT ${buildSelectList('t', SEARCH_TERM_COLUMNS)} FROM ${dialect.qualifyTable(table)} AS t`,
  );
  return `(${queries.join(' UNION ALL ')})`;
}
