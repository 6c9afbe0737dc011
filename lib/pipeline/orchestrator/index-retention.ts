// How much history an index keeps, so that the work of a night does not grow with the age of the archive.
import { ACCOUNTS_SOURCE } from '../../core/accounts.ts';
import { addDays, type Day, toUtcDay } from '../../core/dates.ts';
import type { Connector } from '../../core/source.ts';

const ACCOUNT_RECORD_DAY_COUNT = 31;
/** Exceeds the 37 months of Google Ads, the longest retention of any provider. */
const DEFAULT_DAY_COUNT = 1200;

/** Returns the first day that the indexes of `source` must list at `time`, or `''` if they must list every day. */
export function getFirstIndexedDay(sources: readonly Connector[], source: string, time: number): Day {
  const sourceDayCount = sources.find(({ name }) => name === source)?.indexedDayCount ?? DEFAULT_DAY_COUNT;
  if (sourceDayCount === Infinity) return '';
  return addDays(toUtcDay(time), -(source === ACCOUNTS_SOURCE ? ACCOUNT_RECORD_DAY_COUNT : sourceDayCount));
}
