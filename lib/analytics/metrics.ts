// The metric columns that several analyses share.
import * as z from 'zod';
import type { Dialect } from '../core/warehouse.ts';
import { buildAveragePosition, buildRatio, buildSum } from './sql.ts';

export const nullableCount = z.int().nullable();
export const nullableNumber = z.number().nullable();

/** `clicks` and `previous_clicks` always cover the same compared days, so their ratio is safe to take. */
export const comparedMetricsShape = {
  clicks: nullableCount.describe('On the compared days, or on every known day if nothing is compared.'),
  previous_clicks: nullableCount.describe('On the compared days of the previous period.'),
  click_change: nullableCount,
  impressions: nullableCount,
  previous_impressions: nullableCount,
  ctr: nullableNumber,
  previous_ctr: nullableNumber,
  position: nullableNumber,
  previous_position: nullableNumber,
  period_clicks: nullableCount.describe('On every known day of the period, compared or not.'),
  period_impressions: nullableCount,
  period_ctr: nullableNumber,
  period_position: nullableNumber,
};

export type ComparedMetrics = z.output<z.ZodObject<typeof comparedMetricsShape>>;

export const UNKNOWN_METRICS = Object.fromEntries(
  Object.keys(comparedMetricsShape).map((name) => [name, null]),
) as ComparedMetrics;

export const NO_TRAFFIC: ComparedMetrics = {
  ...UNKNOWN_METRICS,
  clicks: 0,
  previous_clicks: 0,
  impressions: 0,
  previous_impressions: 0,
  period_clicks: 0,
  period_impressions: 0,
};

export const NO_COMPARISON = {
  previous_clicks: null,
  click_change: null,
  previous_impressions: null,
  previous_ctr: null,
  previous_position: null,
};

/** Aggregates the four metrics over the rows of the alias `r` that meet `condition`. */
function buildMetricAggregates(dialect: Dialect, prefix: string, condition: string): string {
  const clicks = `COALESCE(${buildSum(dialect, 'r.clicks', condition)}, 0)`;
  const impressions = `COALESCE(${buildSum(dialect, 'r.impressions', condition)}, 0)`;
  return `${clicks} AS ${prefix}clicks, ${impressions} AS ${prefix}impressions,
  ${buildRatio(dialect, clicks, impressions)} AS ${prefix}ctr, ${buildAveragePosition('r', condition)} AS "${prefix}position"`;
}

/** Aggregates every compared metric except `click_change`, from the day flags of the alias `r`. */
export const buildComparedAggregates = (dialect: Dialect): string =>
  [
    buildMetricAggregates(dialect, '', 'r.in_current = 1'),
    buildMetricAggregates(dialect, 'previous_', 'r.in_previous = 1'),
    buildMetricAggregates(dialect, 'period_', 'r.in_period = 1'),
  ].join(',\n  ');

/** Completes the result of `buildComparedAggregates`. */
export function addClickChange<Row extends ComparedMetrics>(row: Row, isCompared: boolean): Row {
  return isCompared ? { ...row, click_change: row.clicks! - row.previous_clicks! } : { ...row, ...NO_COMPARISON };
}

export const divideOrNull = (numerator: number, denominator: number): number | null =>
  denominator === 0 ? null : numerator / denominator;

export function sumBy<Item>(items: Iterable<Item>, getValue: (item: Item) => number): number {
  let sum = 0;
  for (const item of items) sum += getValue(item);
  return sum;
}

/** Orders by UTF-16 code unit, so that the order does not depend on the locale. */
export const compareText = (a: string | null, b: string | null): number =>
  Number((a ?? '') > (b ?? '')) - Number((a ?? '') < (b ?? ''));
