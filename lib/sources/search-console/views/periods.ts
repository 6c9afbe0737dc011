// Determines which days of two periods are comparable, from `sync_slices` only. The views and the HTML report share it.
import { PERIOD_DAYS } from '../../../analytics/periods.ts';
import { sliceVersionsTable } from '../../../core/slice-versions.ts';
import type { Dialect, View } from '../../../core/warehouse.ts';
import { totalsReport } from '../reports.ts';
import {
  buildColumnList,
  DAY_COLUMNS,
  buildBooleanColumn,
  buildSelectList,
  buildJoinCondition,
  STREAM_COLUMNS,
  buildSum,
} from '../../../analytics/sql.ts';

/**
 * Selects each stream's read days in a period and the one before it. A day is paired if `table` is final, or known to be
 * empty, on both it and its counterpart in the other period. The period ends on the stream's last complete day.
 */
function buildComparedDaysQuery(dialect: Dialect, table: string) {
  const subtractDays = (day: string, dayCount: number) => dialect.addDays(day, String(-dayCount));
  const isReportSlice = `s.table_name = '${table}'`;
  const isTotalsSlice = `s.table_name = '${totalsReport.table}'`;
  const isFinal = "s.status <> 'fresh'";
  const overStream = ` OVER (PARTITION BY ${buildColumnList('d', STREAM_COLUMNS)})`;
  const isCurrent = `p.date > ${subtractDays('p.period_to', PERIOD_DAYS)}`;
  // Both days of a pair have the same `pairDate`: the one in the current period.
  const pairDate = `CASE WHEN ${isCurrent} THEN p.date ELSE ${dialect.addDays('p.date', String(PERIOD_DAYS))} END`;
  const metricColumns = ['clicks', 'impressions', 'total_clicks', 'total_impressions', 'shortfall_clicks'];
  return `SELECT ${buildSelectList('p', DAY_COLUMNS)},
  CASE WHEN ${isCurrent} THEN 'current' ELSE 'previous' END AS period,
  ${buildBooleanColumn(`SUM(p.is_ready) OVER (PARTITION BY ${buildColumnList('p', STREAM_COLUMNS)}, ${pairDate}) = 2`)} AS is_paired,
  ${subtractDays('p.period_to', PERIOD_DAYS - 1)} AS period_from, ${buildSelectList('p', ['period_to', ...metricColumns])}
FROM (
  SELECT ${buildSelectList('d', [...DAY_COLUMNS, 'is_ready', ...metricColumns])},
      MAX(CASE WHEN d.is_ready = 1 THEN d.date END)${overStream} AS period_to
  FROM (
    SELECT s.property AS site_url, s.variant AS search_type, s.date AS "date",
      MAX(CASE WHEN (${isReportSlice} OR s.impressions = 0) AND ${isFinal} THEN 1 ELSE 0 END)
        * MAX(CASE WHEN ${isTotalsSlice} AND ${isFinal} THEN 1 ELSE 0 END) AS is_ready,
      ${buildSum(dialect, 's.clicks', isReportSlice)} AS clicks,
      ${buildSum(dialect, 's.impressions', isReportSlice)} AS impressions,
      ${buildSum(dialect, 's.clicks', isTotalsSlice)} AS total_clicks,
      ${buildSum(dialect, 's.impressions', isTotalsSlice)} AS total_impressions,
      ${buildSum(dialect, 'GREATEST(0, COALESCE(s.control_clicks - s.clicks, s.clicks))', `${isReportSlice} AND s.status IN ('capped', 'partial')`)} AS shortfall_clicks
    FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s
    WHERE s.table_name IN ('${table}', '${totalsReport.table}')
    GROUP BY s.property, s.variant, s.date
  ) AS d
) AS p
WHERE ${isCurrent} AND p.date <= p.period_to
  OR p.date > ${subtractDays('p.period_to', 2 * PERIOD_DAYS)} AND p.date <= ${subtractDays('p.period_to', PERIOD_DAYS)}`;
}

/** Other views inline this, because a query on `gsc_compared_days` would be planned for every report. */
export const buildLatestDaysSubquery = (dialect: Dialect, report: string): string =>
  `(${buildComparedDaysQuery(dialect, `gsc_${report}`)})`;

const COMPARED_REPORTS = ['totals', 'by_country_device', 'by_page', 'by_query', 'detail'];

export function buildComparedDaysView(dialect: Dialect): View {
  const reportQueries = COMPARED_REPORTS.map(
    (report) => `SELECT '${report}' AS report, c.* FROM ${buildLatestDaysSubquery(dialect, report)} AS c`,
  );
  return {
    name: 'gsc_compared_days',
    description: `The days behind each comparison, for each standard report. \`period\` is \`current\` for the \
${PERIOD_DAYS} days that end on the report's last complete day, and \`previous\` for the ${PERIOD_DAYS} before. \
\`is_paired\` is false for a day that is missing, and for its counterpart in the other period. \
\`shortfall_clicks\` is the most that the rows of a capped or partial day can lack.`,
    select: reportQueries.join('\nUNION ALL\n'),
  };
}

/** Selects the compared days of `report` (alias `c`) that meet `condition`. */
const buildMatchingDaysFromClause = (dialect: Dialect, report: string, condition: string): string =>
  `${buildLatestDaysSubquery(dialect, report)} AS c WHERE ${condition}`;

/**
 * Joins the rows of `report` (alias `f`) to its compared days (alias `d`) that meet `condition` (alias `c`).
 * `daysQuery` replaces the query of those days, to add columns.
 */
export function buildComparedRowsFromClause(
  dialect: Dialect,
  report: string,
  condition: string,
  daysQuery?: string,
): string {
  const matchingDays = buildMatchingDaysFromClause(dialect, report, condition);
  const dayColumns = buildSelectList('c', [...DAY_COLUMNS, 'period', 'period_from', 'period_to']);
  // Without the IN filter, DuckDB aggregates the whole history before the join, and ClickHouse reads all of it.
  return `(SELECT * FROM ${dialect.qualifyTable(`gsc_${report}`)} AS r WHERE r.date IN (SELECT c.date FROM ${matchingDays})) AS f
INNER JOIN (${daysQuery ?? `SELECT ${dayColumns} FROM ${matchingDays}`}) AS d
  ON ${buildJoinCondition('d', 'f', DAY_COLUMNS)}`;
}

/** The columns that identify a row's stream and period. */
export const PERIOD_COLUMNS = [...STREAM_COLUMNS, 'period_from', 'period_to'];
