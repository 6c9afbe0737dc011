import type { Dialect, View } from '../../../core/warehouse.ts';
import { PERIOD_DAYS } from '../../../analytics/periods.ts';
import { MIN_SHARE_DIVISOR, STRIKING_DISTANCE } from '../../../analytics/thresholds.ts';
import { PERIOD_COLUMNS, buildComparedRowsFromClause } from './periods.ts';
import {
  buildAveragePosition,
  buildColumnList,
  buildMetricColumns,
  buildSelectList,
  buildRatio,
  STREAM_COLUMNS,
  buildRoundedValue,
} from '../../../analytics/sql.ts';

const IS_CURRENT_PERIOD = "c.period = 'current'";
const { bestPosition: BEST_POSITION, worstPosition: WORST_POSITION } = STRIKING_DISTANCE;

const buildStrikingDistanceView = (dialect: Dialect): View => ({
  name: 'gsc_striking_distance',
  description: `Queries whose position over the last ${PERIOD_DAYS} complete days is from ${BEST_POSITION} to \
${WORST_POSITION}, where a small gain brings the most clicks.`,
  // Without ROUND, floating-point summation order would decide whether a query exactly on a bound is included.
  select: `SELECT ${buildSelectList('d', PERIOD_COLUMNS)}, f.query AS query,
  ${buildMetricColumns(dialect, 'f')}
FROM ${buildComparedRowsFromClause(dialect, 'by_query', IS_CURRENT_PERIOD)}
GROUP BY ${buildColumnList('d', PERIOD_COLUMNS)}, ${dialect.buildGroupingKey('f.query')}
HAVING ${buildRoundedValue(buildAveragePosition('f'))} BETWEEN ${BEST_POSITION} AND ${WORST_POSITION}`,
});

function buildCompetingPagesView(dialect: Dialect): View {
  const columns = [
    ...PERIOD_COLUMNS,
    'query',
    'page',
    'clicks',
    'impressions',
    'ctr',
    '"position"',
    'weighted_position',
  ];
  const buildQueryWindow = (alias: string) =>
    `OVER (PARTITION BY ${buildColumnList(alias, STREAM_COLUMNS)}, ${dialect.buildGroupingKey(`${alias}.query`)})`;
  return {
    name: 'gsc_competing_pages',
    description: `Pages that compete for one query over the last ${PERIOD_DAYS} complete days: two or more, each with \
at least ${100 / MIN_SHARE_DIVISOR}% of its impressions. Links to a part of a page (\`#…\`) are left out.`,
    select: `WITH pages AS (
  SELECT ${buildSelectList('d', PERIOD_COLUMNS)}, f.query AS query, f.page AS page,
  ${buildMetricColumns(dialect, 'f')}
  FROM ${buildComparedRowsFromClause(dialect, 'detail', IS_CURRENT_PERIOD)}
  WHERE f.page NOT LIKE '%#%'
  GROUP BY ${buildColumnList('d', PERIOD_COLUMNS)}, ${dialect.buildGroupingKey('f.query')}, f.page
), shares AS (
  SELECT p.*, SUM(p.impressions) ${buildQueryWindow('p')} AS query_impressions FROM pages AS p
), competing_pages AS (
  SELECT s.*, COUNT(*) ${buildQueryWindow('s')} AS page_count FROM shares AS s
  WHERE s.impressions * ${MIN_SHARE_DIVISOR} >= s.query_impressions
)
SELECT ${buildSelectList('r', columns)},
  ${buildRatio(dialect, 'r.impressions', 'r.query_impressions')} AS impression_share,
  ${dialect.castToInteger('r.page_count')} AS page_count
FROM competing_pages AS r WHERE r.page_count > 1`,
  };
}

export const buildOpportunityViews = (dialect: Dialect): View[] => [
  buildStrikingDistanceView(dialect),
  buildCompetingPagesView(dialect),
];
