import type { MetricTotals } from '../../core/archive.ts';
import { hasShortfall } from '../../core/coverage.ts';
import type { Day } from '../../core/dates.ts';

export type { MetricTotals };

/** Days without traffic are absent. */
export type DailyTotals = Record<Day, MetricTotals>;

export const ZERO_TOTALS: MetricTotals = { clicks: 0, impressions: 0 };

export function sumMetrics(rows: readonly MetricTotals[]): MetricTotals {
  const totals = { ...ZERO_TOTALS };
  for (const { clicks, impressions } of rows) {
    totals.clicks += clicks;
    totals.impressions += impressions;
  }
  return totals;
}

export const getDayTotals = (dailyTotals: DailyTotals, date: Day): MetricTotals => dailyTotals[date] ?? ZERO_TOTALS;

/** Compares both metrics: a revision can change only clicks, or add the impressions that a dropped row removed. */
export function matchesControlTotal(rows: readonly MetricTotals[], controlTotal: MetricTotals | undefined): boolean {
  const { clicks, impressions } = sumMetrics(rows);
  return clicks === controlTotal?.clicks && impressions === controlTotal.impressions;
}

export const isBelowControlTotal = (rows: readonly MetricTotals[], controlTotal: MetricTotals): boolean =>
  hasShortfall(sumMetrics(rows), controlTotal);
