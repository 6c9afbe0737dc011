import { sliceVersionsTable } from '../../../core/slice-versions.ts';
import type { Dialect, View } from '../../../core/warehouse.ts';
import { totalsReport } from '../reports.ts';
import { YEAR_DAYS } from '../../../analytics/periods.ts';
import {
  buildAveragePosition,
  buildColumnList,
  DAY_COLUMNS,
  buildSelectList,
  buildJoinCondition,
  STREAM_COLUMNS,
  buildSum,
} from '../../../analytics/sql.ts';

export function buildYearOverYearView(dialect: Dialect): View {
  const buildShiftedTotalsQuery = (offsetDays: number) =>
    `SELECT ${buildSelectList('t', [...STREAM_COLUMNS, 'clicks', 'impressions', 'weighted_position'])},
    ${dialect.addDays('t.date', String(offsetDays))} AS "date", ${offsetDays} AS shifted_by
  FROM ${dialect.qualifyTable(totalsReport.table)} AS t`;
  const finalDays = `(
  SELECT s.property AS site_url, s.variant AS search_type, s.date AS "date"
  FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s WHERE s.table_name = '${totalsReport.table}' AND s.status <> 'fresh'
)`;
  const isCurrent = 'y.shifted_by = 0';
  const isPrevious = 'y.shifted_by > 0';
  const previousDate = dialect.addDays('y.date', String(-YEAR_DAYS));
  return {
    name: 'gsc_year_over_year',
    description: `Each final day beside the same weekday ${YEAR_DAYS} days earlier. A day appears only if both are \
known, so any range of dates compares equal periods.`,
    select: `SELECT ${buildSelectList('y', DAY_COLUMNS)}, ${previousDate} AS previous_date,
  ${buildSum(dialect, 'y.clicks', isCurrent)} AS clicks,
  ${buildSum(dialect, 'y.clicks', isPrevious)} AS previous_clicks,
  ${buildSum(dialect, 'y.impressions', isCurrent)} AS impressions,
  ${buildSum(dialect, 'y.impressions', isPrevious)} AS previous_impressions,
  ${buildAveragePosition('y', isCurrent)} AS "position",
  ${buildAveragePosition('y', isPrevious)} AS previous_position
FROM (
  ${buildShiftedTotalsQuery(0)}
  UNION ALL
  ${buildShiftedTotalsQuery(YEAR_DAYS)}
) AS y
INNER JOIN ${finalDays} AS k ON ${buildJoinCondition('k', 'y', DAY_COLUMNS)}
INNER JOIN ${finalDays} AS p ON ${buildJoinCondition('p', 'y', STREAM_COLUMNS)} AND p.date = ${previousDate}
GROUP BY ${buildColumnList('y', DAY_COLUMNS)}`,
  };
}
