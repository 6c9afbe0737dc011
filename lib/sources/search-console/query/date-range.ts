// Fetches several days in one request, and reconciles each day with its control total. Used by `sync` and `fetch`.
import { computeDaySpan, type Day } from '../../../core/dates.ts';
import type { ApiRow } from '../api.ts';
import { QueryRejectedError } from '../errors.ts';
import {
  type DailyTotals,
  isBelowControlTotal,
  matchesControlTotal,
  type MetricTotals,
  sumMetrics,
} from '../metric-totals.ts';
import { PAGE_SIZE } from '../query-spec.ts';
import { getRowDate, type QueryClient, type QueryRange } from './client.ts';

/** Resolves to a day's control total. It is asynchronous so that control totals can be fetched alongside the rows. */
export type ControlTotalLookup = (date: Day) => Promise<MetricTotals | undefined>;

type ReconciliationResult =
  /** The row count equals Google's daily cap, so the control total does not apply. */
  | 'capped'
  | 'matched'
  /** Clicks or impressions are below the control total. */
  | 'belowControlTotal'
  | 'aboveControlTotal'
  | 'noControlTotal';

export interface ReconciledDay {
  date: Day;
  rows: ApiRow[];
  controlTotal: MetricTotals | undefined;
  result: ReconciliationResult;
}

export function reconcileRows(
  rows: readonly MetricTotals[],
  controlTotal: MetricTotals | undefined,
  dailyRowCap: number,
): ReconciliationResult {
  if (rows.length === dailyRowCap) return 'capped';
  if (!controlTotal) return 'noControlTotal';
  if (matchesControlTotal(rows, controlTotal)) return 'matched';
  return isBelowControlTotal(rows, controlTotal) ? 'belowControlTotal' : 'aboveControlTotal';
}

/** Resolves to undefined if Google rejects the control query. */
export async function fetchControlTotals(client: QueryClient, range: QueryRange): Promise<DailyTotals | undefined> {
  try {
    const rows = await client.fetchRows({ ...range, query: client.controlQuery });
    return Object.fromEntries(rows.map((row) => [getRowDate(row), sumMetrics([row])]));
  } catch (error) {
    if (error instanceof QueryRejectedError) return undefined;
    throw error;
  }
}

/**
 * Fetches the span of `dates` in one request. Google can silently drop rows from a multi-day response, so the caller
 * must fetch a day again unless its `result` is `matched` or `capped`.
 * @returns `days` in the order of `dates`, and whether the response filled a page and so may be truncated.
 */
export async function fetchDateRange(
  client: QueryClient,
  dates: readonly Day[],
  includeFresh: boolean,
  getControlTotal: ControlTotalLookup,
): Promise<{ days: ReconciledDay[]; isPageFull: boolean }> {
  const allRows = await client.fetchRows({ ...computeDaySpan(dates), includeFresh });
  const rowsByDate = Map.groupBy(allRows, getRowDate);
  const days: ReconciledDay[] = [];
  for (const date of dates) {
    const rows = rowsByDate.get(date) ?? [];
    const controlTotal = await getControlTotal(date);
    days.push({ date, rows, controlTotal, result: reconcileRows(rows, controlTotal, client.dailyRowCap) });
  }
  return { days, isPageFull: allRows.length >= PAGE_SIZE };
}
