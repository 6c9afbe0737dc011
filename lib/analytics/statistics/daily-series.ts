import { median, medianAbsoluteDeviation } from 'simple-statistics';

/**
 * Clicks on consecutive days, oldest first, ending on the last day that an analysis may use. A known zero is 0. A day
 * whose clicks are not known (`missing`, `fresh`, `capped` or `partial`) is undefined, and no statistic counts it.
 */
export type DailySeries = readonly (number | undefined)[];

/** A range of indexes in a DailySeries. `end` is excluded, and `start` may be negative. */
export interface IndexRange {
  start: number;
  end: number;
}

export const DAYS_PER_WEEK = 7;

/** The ratio of a normal distribution's standard deviation to its median absolute deviation. */
const MAD_TO_STANDARD_DEVIATION = 1.4826;

/** Returns the clicks and the number of known days of `series` in `range`. */
export function sumKnownDays(series: DailySeries, { start, end }: IndexRange): { clicks: number; dayCount: number } {
  let clicks = 0;
  let dayCount = 0;
  for (let index = Math.max(0, start); index < end; index++) {
    const value = series[index];
    if (value === undefined) continue;
    clicks += value;
    dayCount++;
  }
  return { clicks, dayCount };
}

/** Estimates the center and the standard deviation of `values`, ignoring outliers. `values` must not be empty. */
export function estimateRobustSpread(values: number[]): { center: number; standardDeviation: number } {
  return {
    center: median(values),
    standardDeviation: MAD_TO_STANDARD_DEVIATION * medianAbsoluteDeviation(values),
  };
}

/** Averages `estimate`, from `sampleCount` observations, with `prior`, which counts as `priorCount` observations. */
export function shrinkToPrior(estimate: number, sampleCount: number, prior: number, priorCount: number): number {
  return (estimate * sampleCount + prior * priorCount) / (sampleCount + priorCount);
}
