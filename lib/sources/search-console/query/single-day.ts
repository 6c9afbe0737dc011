// Fetches every row of one day, page by page. Used by `sync` and `fetch`.
import { hasShortfall } from '../../../core/coverage.ts';
import type { Day } from '../../../core/dates.ts';
import { TransientError } from '../../../core/errors.ts';
import type { ApiRow } from '../api.ts';
import { isBelowControlTotal, matchesControlTotal, type MetricTotals, sumMetrics } from '../metric-totals.ts';
import { appendFilter, estimatePageCount, getDailyRowCap, PAGE_SIZE, type QuerySpec } from '../query-spec.ts';
import { findBisectingFilters } from './bisection.ts';
import type { QueryClient } from './client.ts';
import { type ControlTotalLookup, fetchControlTotals, type ReconciledDay, reconcileRows } from './date-range.ts';

/** A day is split into at most 2 ** MAX_BISECTION_DEPTH partitions. */
const MAX_BISECTION_DEPTH = 8;
/** The maximum number of fetches of a day whose pages exceed its control total by a different amount each time. */
const MAX_DAY_FETCH_COUNT = 4;

interface DayRequest {
  date: Day;
  isFresh: boolean;
  /** All the pages that this many rows take are requested concurrently. */
  estimatedRowCount: number;
}

interface PagedRows {
  rows: ApiRow[];
  /** A duplicate key shows that the row order changed between pages, and so that other rows were skipped. */
  hasDuplicateKeys: boolean;
  /** Google can revise the day between two responses, so that `rows` mixes two states of it. */
  spansResponses: boolean;
}

/** An empty page after a full one, or an empty first page, is the most likely to be a fault at Google. */
export const endsAtPageBoundary = (rowCount: number): boolean => rowCount % PAGE_SIZE === 0;

const hasDuplicateKeys = (rows: readonly ApiRow[]): boolean =>
  new Set(rows.map(({ keys }) => keys.join('\0'))).size < rows.length;

/** Whether the empty page that followed `rows` is suspect, and so is requested a second time. */
function shouldRetryEmptyPage(rows: ApiRow[], controlTotal: MetricTotals | undefined, isPartition: boolean): boolean {
  if (!endsAtPageBoundary(rows.length)) return false;
  if (controlTotal) return isBelowControlTotal(rows, controlTotal);
  return isPartition || rows.length === 0;
}

/**
 * Requests pages until the rows reach the control total, or a page is empty. A short page is not the end, unless it
 * stops exactly at the cap. Google serves some sites more than its cap, so a full page there is not the end either.
 */
async function fetchPages(
  client: QueryClient,
  { date, isFresh, estimatedRowCount }: DayRequest,
  query: QuerySpec,
  getControlTotal?: ControlTotalLookup,
): Promise<PagedRows> {
  const fetchPage = (startRow: number) =>
    client.fetchRows({ from: date, to: date, includeFresh: isFresh, query, startRow });
  const dailyRowCap = getDailyRowCap(query);
  const isPartition = query !== client.query;
  const prefetchCount = isPartition ? 1 : estimatePageCount(estimatedRowCount);
  const startRows = Array.from({ length: prefetchCount }, (_, pageIndex) => pageIndex * PAGE_SIZE);
  const prefetchedPages = await Promise.all(startRows.map(fetchPage));
  const pagesByStartRow = new Map(startRows.map((startRow, index) => [startRow, prefetchedPages[index]!]));
  const controlTotal = await getControlTotal?.(date);

  let rows: ApiRow[] = [];
  let nonEmptyPageCount = 0;
  let hasRetriedEmptyPage = false;
  do {
    const page = pagesByStartRow.get(rows.length) ?? (await fetchPage(rows.length));
    pagesByStartRow.delete(rows.length);
    if (page.length > 0) nonEmptyPageCount++;
    rows = rows.concat(page);
    if (rows.length === dailyRowCap && page.length < PAGE_SIZE) break;
    if (page.length > 0) continue;
    if (hasRetriedEmptyPage || !shouldRetryEmptyPage(rows, controlTotal, isPartition)) break;
    hasRetriedEmptyPage = true;
  } while (!matchesControlTotal(rows, controlTotal));
  const spansResponses = nonEmptyPageCount > 1;
  return { rows, hasDuplicateKeys: spansResponses && hasDuplicateKeys(rows), spansResponses };
}

/** Splits `query` in two, recursively, until each partition is fetched without duplicate keys. */
async function fetchPartitions(
  client: QueryClient,
  day: DayRequest,
  query: QuerySpec,
  sampleRows: readonly ApiRow[],
  depth: number,
): Promise<ApiRow[]> {
  const filters = depth < MAX_BISECTION_DEPTH ? findBisectingFilters(query, sampleRows) : undefined;
  if (!filters) throw new TransientError(`Google keeps changing the order of the rows of ${day.date} between pages.`);
  let rows: ApiRow[] = [];
  for (const filter of filters) {
    const partitionQuery = appendFilter(query, filter);
    const partition = await fetchPages(client, day, partitionQuery);
    const partitionRows = partition.hasDuplicateKeys
      ? await fetchPartitions(client, day, partitionQuery, partition.rows, depth + 1)
      : partition.rows;
    rows = rows.concat(partitionRows);
  }
  return rows;
}

/** If the row order changes between pages, fetches the day a second time, and after that in partitions. */
async function fetchDayRows(client: QueryClient, day: DayRequest, getControlTotal: ControlTotalLookup) {
  const firstAttempt = await fetchPages(client, day, client.query, getControlTotal);
  if (!firstAttempt.hasDuplicateKeys) return firstAttempt;
  const measuredDay = { ...day, estimatedRowCount: firstAttempt.rows.length };
  const secondAttempt = await fetchPages(client, measuredDay, client.query, getControlTotal);
  if (!secondAttempt.hasDuplicateKeys) return secondAttempt;
  return { rows: await fetchPartitions(client, day, client.query, secondAttempt.rows, 0), spansResponses: true };
}

/**
 * Rows that exceed `controlTotal` suggest that Google has revised the day since it was fetched, so it cannot show that
 * the rows are whole. Returns the day's current control total if the rows are below it, and otherwise `controlTotal`.
 */
async function refreshExceededControlTotal(
  client: QueryClient,
  { date, isFresh }: DayRequest,
  rows: ApiRow[],
  controlTotal: MetricTotals | undefined,
): Promise<MetricTotals | undefined> {
  if (!controlTotal || isFresh) return controlTotal;
  const totals = sumMetrics(rows);
  if (matchesControlTotal(rows, controlTotal) || hasShortfall(totals, controlTotal)) return controlTotal;
  const currentTotal = (await fetchControlTotals(client, { from: date, to: date, includeFresh: false }))?.[date];
  return currentTotal && hasShortfall(totals, currentTotal) ? currentTotal : controlTotal;
}

/** Rows from several responses that exceed the control total may mix two revisions, so two fetches must agree on them. */
export async function fetchSingleDay(
  client: QueryClient,
  day: DayRequest,
  getControlTotal: ControlTotalLookup,
): Promise<ReconciledDay> {
  let previousRows: ApiRow[] | undefined;
  for (let fetchCount = 0; fetchCount < MAX_DAY_FETCH_COUNT; fetchCount++) {
    const { rows, spansResponses } = await fetchDayRows(client, day, getControlTotal);
    const controlTotal = await refreshExceededControlTotal(client, day, rows, await getControlTotal(day.date));
    const result = reconcileRows(rows, controlTotal, client.dailyRowCap);
    const mayMixRevisions = spansResponses && result === 'aboveControlTotal' && !day.isFresh;
    const isConfirmed = previousRows?.length === rows.length && matchesControlTotal(rows, sumMetrics(previousRows));
    if (!mayMixRevisions || isConfirmed) return { date: day.date, rows, controlTotal, result };
    previousRows = rows;
  }
  throw new TransientError(`Google keeps changing the rows of ${day.date} between pages.`);
}
