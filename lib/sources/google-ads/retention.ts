import { addDays, addMonths, type Day, type DayRange, toZonedDay } from '../../core/dates.ts';
import type { Customer } from './state.ts';

const RETENTION_MONTHS = 37;
const EXPIRY_MARGIN_DAYS = 14;

/** Defaults to UTC for a customer that Google no longer lists. */
export function getTimeZone({ details }: Customer): string {
  return details?.timeZone ?? 'UTC';
}

/** Returns the days for which Google has daily metrics at `time`. The current day is incomplete, so it is excluded. */
export function getRetentionRange(timeZone: string, time: number): DayRange {
  const today = toZonedDay(timeZone, time);
  return { from: addMonths(today, -RETENTION_MONTHS), to: addDays(today, -1) };
}

/** Google deletes the days before the returned one within `EXPIRY_MARGIN_DAYS`. */
export function getExpiringBefore(retentionRange: DayRange): Day {
  return addDays(retentionRange.from, EXPIRY_MARGIN_DAYS);
}
