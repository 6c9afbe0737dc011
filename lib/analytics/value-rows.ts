// Builds the query that compares each value of a dimension between two periods.
import { buildDimensionExpression, COLUMN_BY_DIMENSION, type Dimension } from './dimensions.ts';
import { buildFactsSubquery } from './facts.ts';
import {
  buildDayBoundExpression,
  buildSiteBoundExpression,
  hasPositiveBound,
  type HiddenClickBounds,
} from './hidden-clicks.ts';
import { buildComparedAggregates } from './metrics.ts';
import type { Selection } from './selection.ts';
import { buildCertainChange, buildColumnList, buildSelectList, buildSum } from './sql.ts';

export type ValueSelection = Pick<Selection, 'scope' | 'table' | 'filters' | 'days'>;

interface ValueOptions {
  dimension: Dimension;
  bounds: HiddenClickBounds;
  /** Gives each site its own rows, with `site_url`, `peak_clicks` and `previous_peak_clicks`: those of the best day. */
  isBySite?: boolean;
}

const DAY_KEY_COLUMNS = ['site_url', 'date', 'in_period', 'in_current', 'in_previous'];

/** Returns a subquery of facts with `dimension_value`. If `isDaily`, it has one row for each value, site and day. */
function buildValueFacts(
  { scope, table, filters, days }: ValueSelection,
  dimension: Dimension,
  isDaily: boolean,
): string {
  const columns = { dimension_value: buildDimensionExpression(scope, dimension) };
  const facts = buildFactsSubquery(scope, { table, filters, days, columns });
  const isTableKey = table.columns.length === 1 && columns.dimension_value === `f.${COLUMN_BY_DIMENSION[dimension]}`;
  if (!isDaily || isTableKey) return facts;
  return `(SELECT ${buildSelectList('r', [...DAY_KEY_COLUMNS, 'dimension_value'])}, ${buildSum(scope.dialect, 'r.clicks')} AS clicks,
  ${buildSum(scope.dialect, 'r.impressions')} AS impressions, SUM(r.weighted_position) AS weighted_position
FROM ${facts} AS r GROUP BY ${buildColumnList('r', DAY_KEY_COLUMNS)}, ${scope.dialect.buildGroupingKey('r.dimension_value')})`;
}

/**
 * Returns a query with `dimension_value` and the compared metrics. `click_change` counts a fall or a rise only as far as
 * it exceeds the clicks that the value may have had on capped or partial days from which it is absent.
 */
export function buildValueRowsQuery(
  selection: ValueSelection,
  { dimension, bounds, isBySite = false }: ValueOptions,
): string {
  const { scope, days } = selection;
  const { dialect } = scope;
  const hasBounds = hasPositiveBound(bounds);
  const valueKey = dialect.buildGroupingKey('r.dimension_value');
  let facts = buildValueFacts(selection, dimension, isBySite || hasBounds);
  const change = `${buildSum(dialect, 'r.clicks', 'r.in_current = 1')} - ${buildSum(dialect, 'r.clicks', 'r.in_previous = 1')}`;
  let clickChange = change;
  if (hasBounds) {
    // Each site in which the value occurs contributes its total bound once, less the bounds of the days with a row.
    facts = `(SELECT r.*, ${buildDayBoundExpression(scope, bounds)} AS day_bound,
  ROW_NUMBER() OVER (PARTITION BY r.site_url, ${valueKey} ORDER BY r.date) AS day_number FROM ${facts} AS r)`;
    const buildHiddenClicks = (name: 'current' | 'previous') =>
      `(${buildSum(dialect, buildSiteBoundExpression(scope, bounds, days[name]), 'r.day_number = 1')} - ${buildSum(dialect, 'r.day_bound', `r.in_${name} = 1`)})`;
    clickChange = buildCertainChange(change, buildHiddenClicks('current'), buildHiddenClicks('previous'));
  }
  const siteColumns = `r.site_url AS site_url, MAX(r.clicks * r.in_current) AS peak_clicks, MAX(r.clicks * r.in_previous) AS previous_peak_clicks,`;
  return `SELECT ${isBySite ? siteColumns : ''} r.dimension_value AS dimension_value, ${buildComparedAggregates(dialect)},
  ${dialect.castToInteger(clickChange)} AS click_change
FROM ${facts} AS r GROUP BY ${isBySite ? 'r.site_url, ' : ''}${valueKey}`;
}

/** A row of `buildValueRowsQuery` with `isBySite`. */
export interface SiteValueRow {
  site_url: string;
  dimension_value: string | null;
  clicks: number;
  previous_clicks: number;
  click_change: number;
  peak_clicks: number;
  previous_peak_clicks: number;
  impressions: number;
  previous_impressions: number;
  position: number | null;
  previous_position: number | null;
}
