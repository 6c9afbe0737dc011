import { addDays, addMonths, type Day, type DayRange, toPacificDay } from '../../core/dates.ts';

/** Google usually finalises a day within this many days. */
export const USUAL_PUBLICATION_DELAY_DAYS = 3;
/** Google is sometimes a few days late. */
export const MAX_PUBLICATION_DELAY_DAYS = 7;

const RETENTION_MONTHS = 16;
const PROBE_MARGIN_DAYS = 14;
const EXPIRING_DAYS = 14;

/** Exceeds the probe's range by a month, which covers a run that quotas delay. */
export const INDEXED_DAY_COUNT = 31 * (RETENTION_MONTHS + 1) + PROBE_MARGIN_DAYS;

/** Returns the days that Google documents as available at `time`. */
export function getRetentionRange(time: number): DayRange {
  const today = toPacificDay(time);
  return { from: addMonths(today, -RETENTION_MONTHS), to: today };
}

/** Google does not document when exactly it deletes a day, so a probe starts earlier. That costs no extra request. */
export function getProbeRange(time: number): DayRange {
  const { from, to } = getRetentionRange(time);
  return { from: addDays(from, -PROBE_MARGIN_DAYS), to };
}

/** Days before the returned day expire within EXPIRING_DAYS of `time`. */
export const getExpiringBefore = (time: number): Day => addDays(getRetentionRange(time).from, EXPIRING_DAYS);
