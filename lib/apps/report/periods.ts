import { countDays } from '../../analytics/periods.ts';
import { addDays, addMonths, type Day, type DayRange } from '../../core/dates.ts';
import { UsageError } from '../../core/errors.ts';

/** Three years. The file holds one point for each day and site, and a longer daily chart is unreadable. */
const MAX_PERIOD_DAYS = 1096;

export function validatePeriodLength(period: DayRange): void {
  const dayCount = countDays(period);
  if (dayCount <= MAX_PERIOD_DAYS) return;
  throw new UsageError(
    `The period ${period.from} to ${period.to} has ${dayCount} days, but a report covers at most ${MAX_PERIOD_DAYS} days (three years).`,
    'Pass a later --from, or use `searchlode serve` for the full history.',
  );
}

/** Returns the last `monthCount` calendar months that end on or before `lastDay`. */
export function getLastWholeMonths(lastDay: Day, monthCount: number): DayRange {
  const nextMonthStart = `${addDays(lastDay, 1).slice(0, 7)}-01`;
  return { from: addMonths(nextMonthStart, -monthCount), to: addDays(nextMonthStart, -1) };
}
