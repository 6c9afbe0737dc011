import { buildSearchTermsSource, SEARCH_TERMS_TABLE } from '../../analytics/ads-tables.ts';
import { buildCountedDaysSubquery } from '../../analytics/counted-days.ts';
import { buildBooleanColumn, buildFlag, buildJoinCondition, DAY_COLUMNS } from '../../analytics/sql.ts';
import { sliceVersionsTable } from '../../core/slice-versions.ts';
import type { Dialect, View } from '../../core/warehouse.ts';

export const PAID_AND_ORGANIC_VIEW_NAME = 'ads_paid_and_organic';

const QUERY_TABLE = 'gsc_by_query';

/** Selects, for each account and day, whether each source has served it, and whether a site's day is unread or fresh. */
function buildServedDaysQuery(dialect: Dialect): string {
  return `SELECT a.account_id AS account_id, d.date AS "date",
    MAX(${buildFlag(`d.table_name = '${SEARCH_TERMS_TABLE.table}'`)}) AS has_paid,
    MAX(${buildFlag(`d.table_name = '${QUERY_TABLE}' AND d.status <> 'missing'`)}) AS has_organic,
    MAX(${buildFlag("d.status IN ('missing', 'fresh')")}) AS has_unknown
  FROM (
    SELECT s.table_name AS table_name, s.property AS property, s.variant AS variant, s.date AS "date", s.status AS status
    FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s WHERE s.table_name = '${SEARCH_TERMS_TABLE.table}'
    UNION ALL
    SELECT '${QUERY_TABLE}', c.site_url, c.search_type, c.date, c.status
    FROM ${dialect.qualifyTable('gsc_coverage')} AS c WHERE c.report = 'by_query' AND c.search_type = 'web'
  ) AS d
  INNER JOIN ${dialect.qualifyTable('account_streams')} AS a ON ${buildJoinCondition('a', 'd', ['table_name', 'property', 'variant'])}
  WHERE a.start_date IS NULL OR d.date >= a.start_date
  GROUP BY a.account_id, d.date`;
}

// For ClickHouse, every column is qualified. Paid and organic rows are
// combined with UNION ALL and grouped, which needs no FULL JOIN and keeps a query that occurs on only one side.
export function buildPaidAndOrganicView(dialect: Dialect): View {
  const integerZero = dialect.castToInteger('0');
  const floatZero = dialect.castToFloat('0');
  const buildIntegerSum = (column: string) => dialect.castToInteger(`SUM(b.${column})`);
  const hasSingleCurrency = "COALESCE(MIN(NULLIF(b.currency, '')), '') = MAX(b.currency)";
  const selectIfPaid = (expression: string) => `CASE WHEN MAX(d.has_paid) = 1 THEN ${expression} END`;
  const selectIfOrganic = (expression: string) => `CASE WHEN MAX(d.has_organic) = 1 THEN ${expression} END`;
  return {
    name: PAID_AND_ORGANIC_VIEW_NAME,
    description: `Google Ads search terms beside Search Console's web queries, for each account, day and query. A \
site is left out on days when a wider site of the account holds its traffic. Cost is NULL where currencies mix. \
A source's columns are NULL on a day that it has not served. \`is_comparable\` is true on the days that both have.`,
    select: `WITH sides AS (
  SELECT a.account_id AS owner_id, p.date AS on_date, p.search_term AS term, p.currency_code AS currency,
    p.clicks AS p_clicks, p.impressions AS p_impressions, p.cost_micros AS p_cost, p.conversions AS p_conversions,
    ${integerZero} AS o_clicks, ${integerZero} AS o_impressions, ${floatZero} AS o_weighted
  FROM ${buildSearchTermsSource(dialect)} AS p
  INNER JOIN ${dialect.qualifyTable('account_streams')} AS a ON a.property = p.customer_id
  WHERE a.table_name = '${SEARCH_TERMS_TABLE.table}' AND (a.start_date IS NULL OR p.date >= a.start_date)
  UNION ALL
  SELECT s.account_id AS owner_id, q.date AS on_date, q.query AS term, '' AS currency,
    ${integerZero} AS p_clicks, ${integerZero} AS p_impressions, ${integerZero} AS p_cost, ${floatZero} AS p_conversions,
    q.clicks AS o_clicks, q.impressions AS o_impressions, q.weighted_position AS o_weighted
  FROM ${dialect.qualifyTable(QUERY_TABLE)} AS q
  INNER JOIN ${buildCountedDaysSubquery(dialect, QUERY_TABLE)} AS s ON ${buildJoinCondition('s', 'q', DAY_COLUMNS)}
  WHERE q.search_type = 'web'
)
SELECT b.owner_id AS account_id, b.on_date AS date, b.term AS query,
  ${selectIfPaid(buildIntegerSum('p_clicks'))} AS paid_clicks,
  ${selectIfPaid(buildIntegerSum('p_impressions'))} AS paid_impressions,
  CASE WHEN ${hasSingleCurrency} AND MAX(d.has_paid) = 1 THEN ${buildIntegerSum('p_cost')} END AS cost_micros,
  CASE WHEN ${hasSingleCurrency} THEN NULLIF(MAX(b.currency), '') END AS currency_code,
  ${selectIfPaid('SUM(b.p_conversions)')} AS conversions,
  ${selectIfOrganic(buildIntegerSum('o_clicks'))} AS organic_clicks,
  ${selectIfOrganic(buildIntegerSum('o_impressions'))} AS organic_impressions,
  SUM(b.o_weighted) / NULLIF(SUM(b.o_impressions), 0) AS organic_position,
  ${selectIfOrganic('SUM(b.o_weighted)')} AS organic_weighted_position,
  ${buildBooleanColumn('MAX(d.has_paid) = 1 AND MAX(d.has_organic) = 1 AND MAX(d.has_unknown) = 0')} AS is_comparable
FROM sides AS b
LEFT JOIN (
  ${buildServedDaysQuery(dialect)}
) AS d ON d.account_id = b.owner_id AND d.date = b.on_date
GROUP BY b.owner_id, b.on_date, ${dialect.buildGroupingKey('b.term')}`,
  };
}
