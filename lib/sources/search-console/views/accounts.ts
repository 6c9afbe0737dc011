import { syncRunsReport } from '../../../core/accounts.ts';
import { sliceVersionsTable } from '../../../core/slice-versions.ts';
import type { Dialect, View } from '../../../core/warehouse.ts';
import { sitesReport, totalsReport } from '../reports.ts';
import {
  buildColumnList,
  buildBooleanColumn,
  buildMetricColumns,
  buildSelectList,
  buildJoinCondition,
  STREAM_COLUMNS,
} from '../../../analytics/sql.ts';

/** Google finalizes a day within three days, so this many days without rows indicate no traffic, not a delay. */
const NO_TRAFFIC_THRESHOLD_DAYS = 7;

const EPOCH_DATE = "CAST('1970-01-01' AS DATE)";

/** Pairs each `site_url` with every `wider_site_url` whose traffic includes its own, including itself. */
function buildContainingSitesQuery(dialect: Dialect): string {
  const domain = dialect.splitPart('s.property', "':'", 2);
  const host = dialect.splitPart(dialect.splitPart('s.property', "'/'", 3), "':'", 1);
  const siteHosts = `(
  SELECT s.property AS site_url, '.' || LOWER(CASE WHEN LEFT(s.property, 10) = 'sc-domain:' THEN ${domain}
    WHEN LEFT(s.property, 4) = 'http' THEN ${host} END) AS host
  FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s WHERE s.table_name = '${totalsReport.table}' GROUP BY s.property
)`;
  return `SELECT n.site_url AS site_url, w.site_url AS wider_site_url
FROM ${siteHosts} AS n CROSS JOIN ${siteHosts} AS w
WHERE n.site_url = w.site_url
  OR LEFT(w.site_url, 10) = 'sc-domain:' AND RIGHT(n.host, LENGTH(w.host)) = w.host
  OR RIGHT(w.site_url, 1) = '/' AND LEFT(n.site_url, LENGTH(w.site_url)) = w.site_url`;
}

const buildNestedSitesView = (dialect: Dialect): View => ({
  name: 'gsc_nested_sites',
  description: "Each site whose traffic a wider site also holds: a domain's URLs and subdomains, and a URL's folders.",
  select: `SELECT * FROM (${buildContainingSitesQuery(dialect)}) AS h WHERE h.site_url <> h.wider_site_url`,
});

function buildAccountSitesView(dialect: Dialect): View {
  const newestFinalDate = `COALESCE(f.newest_date, ${EPOCH_DATE})`;
  // A site counts as checked on a date only if a run listed the site and the account had no failures.
  const lastCheckedDate = `LEAST(COALESCE(l.listed_date, ${EPOCH_DATE}), COALESCE(r.clean_date, ${EPOCH_DATE}))`;
  return {
    name: 'gsc_account_sites',
    description: `Each site and search type of each account, and the day through which its totals are known. That is \
its newest final day; or, once a run without failures has found nothing for over ${NO_TRAFFIC_THRESHOLD_DAYS} days, the day of that run.`,
    select: `SELECT a.account_id AS account_id, a.property AS site_url, a.variant AS search_type, a.start_date AS start_date,
  NULLIF(CASE WHEN ${lastCheckedDate} > ${dialect.addDays(newestFinalDate, String(NO_TRAFFIC_THRESHOLD_DAYS))} THEN ${lastCheckedDate} ELSE ${newestFinalDate} END,
    ${EPOCH_DATE}) AS complete_through
FROM ${dialect.qualifyTable('account_streams')} AS a
LEFT JOIN (
  SELECT s.property, s.variant, MAX(s.date) AS newest_date FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s
  WHERE s.table_name = '${totalsReport.table}' AND s.status <> 'fresh' GROUP BY s.property, s.variant
) AS f ON f.property = a.property AND f.variant = a.variant
LEFT JOIN (
  SELECT s.property, MAX(s.date) AS listed_date FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s
  WHERE s.table_name = '${sitesReport.table}' GROUP BY s.property
) AS l ON l.property = a.property
LEFT JOIN (
  SELECT d.account_id, MAX(d.date) AS clean_date FROM (
    SELECT s.account_id, s.date FROM ${dialect.qualifyTable(syncRunsReport.table)} AS s
    GROUP BY s.account_id, s.date HAVING MAX(CASE WHEN s.status = 'ok' THEN 0 ELSE 1 END) = 0
  ) AS d GROUP BY d.account_id
) AS r ON r.account_id = a.account_id
WHERE a.table_name = '${totalsReport.table}'`,
  };
}

function buildAccountDailyView(dialect: Dialect): View {
  const groupColumns = ['account_id', 'search_type', 'date'];
  const partitionBySearchType = 'PARTITION BY l.account_id, l.search_type';
  return {
    name: 'gsc_account_daily',
    description: `Totals for each account, search type and day. A site is left out on days when a wider site of the \
account holds its traffic. \`is_complete\` is false while any site that counts is fresh, late or failing.`,
    // A site's day is counted only if no wider site of the account has impressions on that day.
    select: `WITH links AS (
  SELECT ${buildSelectList('a', ['account_id', ...STREAM_COLUMNS, 'start_date', 'complete_through'])},
    COALESCE(NULLIF(h.site_url, ''), a.site_url) AS held_url
  FROM ${dialect.qualifyTable('gsc_account_sites')} AS a
  LEFT JOIN (${buildContainingSitesQuery(dialect)}) AS h ON h.wider_site_url = a.site_url
), depths AS (
  SELECT l.*, COUNT(*) OVER (${partitionBySearchType}, l.held_url) AS holder_count FROM links AS l
), horizons AS (
  SELECT l.*, MIN(CASE WHEN l.holder_count = 1 THEN COALESCE(l.complete_through, ${EPOCH_DATE}) END) OVER (${partitionBySearchType}) AS horizon
  FROM depths AS l
), days AS (
  SELECT ${buildSelectList('l', ['account_id', 'site_url', 'held_url', 'horizon'])},
    ${buildSelectList('t', ['search_type', 'date', 'clicks', 'impressions', 'weighted_position', 'data_state'])},
    SUM(CASE WHEN l.site_url <> l.held_url THEN t.impressions ELSE 0 END)
      OVER (${partitionBySearchType}, l.held_url, t.date) AS wider_impressions
  FROM ${dialect.qualifyTable(totalsReport.table)} AS t INNER JOIN horizons AS l ON ${buildJoinCondition('l', 't', STREAM_COLUMNS)}
  WHERE l.start_date IS NULL OR t.date >= l.start_date
)
SELECT ${buildSelectList('d', groupColumns)},
  ${buildMetricColumns(dialect, 'd')},
  ${buildBooleanColumn("MAX(d.data_state) = 'final' AND d.date <= MIN(d.horizon)")} AS is_complete
FROM days AS d WHERE d.site_url = d.held_url AND d.wider_impressions = 0
GROUP BY ${buildColumnList('d', groupColumns)}`,
  };
}

export const buildAccountTotalViews = (dialect: Dialect): View[] => [
  buildNestedSitesView(dialect),
  buildAccountSitesView(dialect),
  buildAccountDailyView(dialect),
];
