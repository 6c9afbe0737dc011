import { PERIOD_DAYS } from '../../../analytics/periods.ts';
import {
  buildAveragePosition,
  buildCertainChange,
  buildColumnList,
  buildJoinCondition,
  buildSelectList,
  buildSum,
  DAY_COLUMNS,
  STREAM_COLUMNS,
} from '../../../analytics/sql.ts';
import { sliceVersionsTable } from '../../../core/slice-versions.ts';
import type { Dialect, View } from '../../../core/warehouse.ts';
import { buildComparedRowsFromClause, buildLatestDaysSubquery, PERIOD_COLUMNS } from './periods.ts';

const REPORT_BY_DIMENSION = {
  query: 'by_query',
  page: 'by_page',
  country: 'by_country_device',
  device: 'by_country_device',
} as const;

const IS_CURRENT_PERIOD = "d.period = 'current'";
const IS_PREVIOUS_PERIOD = "d.period = 'previous'";

const buildChange = (dialect: Dialect, clicks: string): string =>
  `${buildSum(dialect, clicks, IS_CURRENT_PERIOD)} - ${buildSum(dialect, clicks, IS_PREVIOUS_PERIOD)}`;

const buildComparisonColumns = (
  dialect: Dialect,
  clicks: string,
  impressions: string,
  change = buildChange(dialect, clicks),
): string =>
  `${buildSum(dialect, clicks, IS_CURRENT_PERIOD)} AS clicks,
  ${buildSum(dialect, clicks, IS_PREVIOUS_PERIOD)} AS previous_clicks,
  ${dialect.castToInteger(change)} AS click_change,
  ${buildSum(dialect, impressions, IS_CURRENT_PERIOD)} AS impressions,
  ${buildSum(dialect, impressions, IS_PREVIOUS_PERIOD)} AS previous_impressions`;

/** Selects the paired days, with the most clicks that an absent value can have had on each day and in each period. */
function buildBoundedDaysQuery(dialect: Dialect, report: string): string {
  const bound = 'LEAST(c.shortfall_clicks, COALESCE(m.min_clicks, c.shortfall_clicks))';
  const sumPeriodBounds = (period: string) =>
    `SUM(CASE WHEN c.period = '${period}' THEN ${bound} ELSE 0 END) OVER (PARTITION BY ${buildColumnList('c', STREAM_COLUMNS)})`;
  return `SELECT ${buildSelectList('c', [...DAY_COLUMNS, 'period', 'period_from', 'period_to'])}, ${bound} AS day_bound,
  ${sumPeriodBounds('current')} AS current_bound, ${sumPeriodBounds('previous')} AS previous_bound
FROM ${buildLatestDaysSubquery(dialect, report)} AS c
LEFT JOIN (
  SELECT ${buildSelectList('r', DAY_COLUMNS)}, MIN(r.clicks) AS min_clicks FROM ${dialect.qualifyTable(`gsc_${report}`)} AS r
  WHERE r.date IN (
    SELECT s.date FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s
    WHERE s.table_name = 'gsc_${report}' AND s.status IN ('capped', 'partial')
  )
  GROUP BY ${buildColumnList('r', DAY_COLUMNS)}
) AS m ON ${buildJoinCondition('m', 'c', DAY_COLUMNS)}
WHERE c.is_paired`;
}

/** Only queries and pages are numerous enough to be cut off by a row limit. */
const canBeCapped = (dimension: string): boolean => dimension === 'query' || dimension === 'page';

function buildValueRowsQuery(dialect: Dialect, dimension: string, report: string): string {
  const storedChange = buildChange(dialect, 'f.clicks');
  const buildHiddenClicks = (period: string) =>
    `(MAX(d.${period}_bound) - ${buildSum(dialect, 'd.day_bound', `d.period = '${period}'`)})`;
  const change = canBeCapped(dimension)
    ? buildCertainChange(storedChange, buildHiddenClicks('current'), buildHiddenClicks('previous'))
    : storedChange;
  const daysQuery = canBeCapped(dimension) ? buildBoundedDaysQuery(dialect, report) : undefined;
  return `SELECT ${buildSelectList('d', PERIOD_COLUMNS)},
  '${dimension}' AS dimension, f.${dimension} AS "value", FALSE AS is_remainder,
  ${buildComparisonColumns(dialect, 'f.clicks', 'f.impressions', change)},
  ${buildAveragePosition('f', IS_CURRENT_PERIOD)} AS "position",
  ${buildAveragePosition('f', IS_PREVIOUS_PERIOD)} AS previous_position
FROM ${buildComparedRowsFromClause(dialect, report, 'c.is_paired', daysQuery)}
GROUP BY ${buildColumnList('d', PERIOD_COLUMNS)}, ${dialect.buildGroupingKey(`f.${dimension}`)}`;
}

/** Reads each slice's totals from `sync_slices`, which avoids a second scan of the report's rows. */
const buildRemainderQuery = (dialect: Dialect, dimension: string, report: string): string =>
  `SELECT ${buildSelectList('d', PERIOD_COLUMNS)},
  '${dimension}' AS dimension, NULL AS "value", TRUE AS is_remainder,
  ${buildComparisonColumns(dialect, 'd.total_clicks - d.clicks', 'd.total_impressions - d.impressions')},
  NULL AS "position", NULL AS previous_position
FROM ${buildLatestDaysSubquery(dialect, report)} AS d
WHERE d.is_paired AND (d.total_clicks <> d.clicks OR d.total_impressions <> d.impressions OR d.shortfall_clicks > 0)
GROUP BY ${buildColumnList('d', PERIOD_COLUMNS)}`;

/** The remainder takes the part of each value's stored change that capped days make uncertain. */
function buildDimensionQuery(dialect: Dialect, dimension: string, report: string): string {
  const rowsQuery = `${buildValueRowsQuery(dialect, dimension, report)}\nUNION ALL\n${buildRemainderQuery(dialect, dimension, report)}`;
  if (!canBeCapped(dimension)) return rowsQuery;
  const uncertainChange = `SUM(v.clicks - v.previous_clicks - v.click_change) OVER (PARTITION BY ${buildColumnList('v', STREAM_COLUMNS)})`;
  return `SELECT ${buildSelectList('v', [...PERIOD_COLUMNS, 'dimension', '"value"', 'is_remainder', 'clicks', 'previous_clicks'])},
  ${dialect.castToInteger(`v.click_change + CASE WHEN v.is_remainder THEN ${uncertainChange} ELSE 0 END`)} AS click_change,
  ${buildSelectList('v', ['impressions', 'previous_impressions', '"position"', 'previous_position'])}
FROM (${rowsQuery}) AS v`;
}

export const buildClickChangesView = (dialect: Dialect): View => ({
  name: 'gsc_click_changes',
  description: `Why clicks changed: the last ${PERIOD_DAYS} complete days against the ${PERIOD_DAYS} before, on paired \
days only. Pick one \`dimension\` (\`query\`, \`page\`, \`country\` or \`device\`): its rows add up to the site's \
totals. The row with \`is_remainder\` holds what no value accounts for. For queries, that is the anonymised ones and \
any past Google's cap. For pages it can be negative, as a search that shows two pages counts for both. \
\`click_change\` omits what the value may have had on capped or partial days from which it is absent.`,
  select: Object.entries(REPORT_BY_DIMENSION)
    .map(([dimension, report]) => buildDimensionQuery(dialect, dimension, report))
    .join('\nUNION ALL\n'),
});
