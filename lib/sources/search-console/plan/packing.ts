// Packs a breakdown's due days into windows. A window is the set of days of one task.
import type { BreakdownDay, BreakdownParams } from '../task-params.ts';

/** A day whose `rangeMismatchCount` reaches this value is no longer requested as part of a date range. */
export const MAX_RANGE_MISMATCHES = 2;
const MAX_SINGLE_DAYS_PER_TASK = 8;

export type Window = Pick<BreakdownParams, 'days' | 'strategy'>;
type Strategy = Window['strategy'];

export interface WindowLimits {
  /** The maximum number of days in one request. */
  maxRangeDays: number;
  /** The maximum sum of `estimatedRowCount` in a window of several days. */
  maxRowCount: number;
}

/**
 * Packs greedily, in the order of `days`.
 * @param days Has `undefined` for each day that has data and is not due. A date range must not span such a day.
 */
export function packDays(days: readonly (BreakdownDay | undefined)[], limits: WindowLimits): Window[] {
  const { maxRangeDays, maxRowCount } = limits;
  const maxDayCounts: Record<Strategy, number> = { dateRange: maxRangeDays, singleDays: MAX_SINGLE_DAYS_PER_TASK };
  const windows: (Window & { rowCount: number })[] = [];
  const openWindows: Partial<Record<Strategy, (typeof windows)[number]>> = {};

  for (const day of days) {
    const fitsRange = day !== undefined && maxRangeDays > 1 && day.rangeMismatchCount < MAX_RANGE_MISMATCHES;
    if (!fitsRange) openWindows.dateRange = undefined;
    if (!day) continue;

    const strategy = fitsRange ? 'dateRange' : 'singleDays';
    let window = openWindows[strategy];
    if (
      !window ||
      window.rowCount + day.estimatedRowCount > maxRowCount ||
      window.days.length >= maxDayCounts[strategy]
    ) {
      window = { strategy, days: [], rowCount: 0 };
      openWindows[strategy] = window;
      windows.push(window);
    }
    window.days.push(day);
    window.rowCount += day.estimatedRowCount;
  }
  return windows.map((window) => ({
    days: window.days,
    strategy: window.days.length > 1 ? window.strategy : 'singleDays',
  }));
}
