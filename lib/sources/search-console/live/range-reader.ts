// Fetches every row of one query over a date range, reconciled with control totals as in a sync.
import { Readable } from 'node:stream';
import type { Day } from '../../../core/dates.ts';
import type { KeyedMetrics, SumByKey } from '../../../core/keyed-metrics.ts';
import type { ApiRow } from '../api.ts';
import { ScopeIgnoredError } from '../errors.ts';
import { type DailyTotals, getDayTotals, matchesControlTotal, sumMetrics } from '../metric-totals.ts';
import { getEnumeratedDimension, MIN_DAILY_ROW_CAP, PAGE_SIZE, type QuerySpec } from '../query-spec.ts';
import { getRowDate, type QueryClient, type QueryRange } from '../query/client.ts';
import { fetchControlTotals, fetchDateRange, type ReconciledDay } from '../query/date-range.ts';
import { type DimensionValue, enumerateDimension } from '../query/enumerated-dimension.ts';
import { isScopeIgnored } from '../query/scope-check.ts';
import { fetchSingleDay } from '../query/single-day.ts';

/** A response takes at least a third of a second, so this concurrency stays near Google's limit without a rate limiter. */
export const MAX_CONCURRENT_REQUESTS = 6;

interface RangeRequest {
  range: QueryRange;
  /** Whether to sum each key's rows over the range. */
  sumOverRange: boolean;
  sumByKey: SumByKey;
  /** Called for each day that reaches `rowCap`, or, with `rowCap` undefined, that is below its control total. */
  onIncompleteDay: (date: Day, rowCap: number | undefined) => void;
}

type RowChunks = AsyncIterable<ApiRow[]> | Iterable<ApiRow[]>;

/** Rows are copied several times before output. With small chunks, the copies are collected in the young generation. */
const CHUNK_ROW_COUNT = 1000;

function* splitIntoChunks<T>(items: T[], chunkSize: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += chunkSize) yield items.slice(start, start + chunkSize);
}

/** Google sorts by date when it groups by date, but by clicks when it groups by hour. */
function sortByHour({ dimensions }: QuerySpec, rows: ApiRow[]): ApiRow[] {
  if (!dimensions.includes('hour')) return rows;
  const keyIndex = dimensions.indexOf('hour') + 1;
  return rows.sort((a, b) => Date.parse(a.keys[keyIndex]!) - Date.parse(b.keys[keyIndex]!));
}

async function fetchDailyImpressions(client: QueryClient, range: QueryRange): Promise<Record<Day, number>> {
  const rows = await client.fetchRows({ ...range, query: { dimensions: [] } });
  return Object.fromEntries(rows.map((row) => [getRowDate(row), row.impressions]));
}

async function assertScopeApplied(client: QueryClient, range: QueryRange): Promise<void> {
  const [scopedRows, unscopedImpressions] = await Promise.all([
    client.fetchRows({ ...range, query: { dimensions: [], scope: client.query.scope } }),
    fetchDailyImpressions(client, range),
  ]);
  if (isScopeIgnored(scopedRows, unscopedImpressions)) throw new ScopeIgnoredError();
}

/** Yields the days oldest first. The largest day is fetched first, and its row count sets the days per request. */
async function* readByDay(
  client: QueryClient,
  { range, onIncompleteDay }: RangeRequest,
  controlTotals: DailyTotals | undefined,
): AsyncGenerator<ApiRow[]> {
  const { dailyRowCap } = client;
  const dailyImpressions = await fetchDailyImpressions(client, range);
  const dates = Object.keys(dailyImpressions).toSorted();
  if (dates.length === 0) return;

  const findControlTotal = (date: Day) => controlTotals && getDayTotals(controlTotals, date);
  const getControlTotal = async (date: Day) => findControlTotal(date);
  const getImpressions = (date: Day) => findControlTotal(date)?.impressions ?? dailyImpressions[date] ?? 0;
  const isComplete = ({ result, rows }: ReconciledDay) => result === 'matched' && rows.length < dailyRowCap;

  async function fetchDay(date: Day, estimatedRowCount: number): Promise<ReconciledDay> {
    const day = await fetchSingleDay(client, { date, isFresh: range.includeFresh, estimatedRowCount }, getControlTotal);
    if (day.result === 'capped') onIncompleteDay(date, dailyRowCap);
    if (day.result === 'belowControlTotal') onIncompleteDay(date, undefined);
    return day;
  }

  const largestDate = dates.reduce((a, b) => (getImpressions(b) > getImpressions(a) ? b : a));
  const largestDay = await fetchDay(largestDate, Math.min(dailyRowCap, getImpressions(largestDate)));
  const maxRowCount = largestDay.rows.length;
  const daysPerWindow = isComplete(largestDay) ? Math.max(1, Math.floor(PAGE_SIZE / 2 / (maxRowCount + 1))) : 1;

  /** Returns the rows of the days that need no request of their own. */
  async function fetchCompleteDays(windowDates: Day[]): Promise<Map<Day, ApiRow[]>> {
    if (windowDates.length === 1) {
      const emptyDates = windowDates.filter((date) => matchesControlTotal([], findControlTotal(date)));
      return new Map(emptyDates.map((date) => [date, []]));
    }
    const { days } = await fetchDateRange(client, windowDates, range.includeFresh, getControlTotal);
    return new Map(days.filter(isComplete).map(({ date, rows }) => [date, rows]));
  }

  async function fetchWindow(windowDates: Day[]): Promise<ApiRow[]> {
    const rowsByDate = await fetchCompleteDays(windowDates);
    rowsByDate.set(largestDate, largestDay.rows);
    const dailyRows = await Promise.all(
      windowDates.map(async (date) => rowsByDate.get(date) ?? (await fetchDay(date, maxRowCount)).rows),
    );
    return sortByHour(client.query, dailyRows.flat());
  }

  // A window can hold 50,000 rows, so none is buffered beyond those in flight.
  const streamOptions = { concurrency: MAX_CONCURRENT_REQUESTS, highWaterMark: 0 };
  const windows = Readable.from(splitIntoChunks(dates, daysPerWindow)).map(fetchWindow, streamOptions);
  for await (const rows of windows as AsyncIterable<ApiRow[]>) yield* splitIntoChunks(rows, CHUNK_ROW_COUNT);
}

async function* toKeyedMetrics(chunks: AsyncIterable<ApiRow[]>): AsyncGenerator<KeyedMetrics[]> {
  for await (const rows of chunks) {
    yield rows.map(({ keys, clicks, impressions, position = 0 }) => ({
      key: JSON.stringify(keys.slice(1)),
      clicks,
      impressions,
      weightedPosition: position * impressions,
    }));
  }
}

/** Sums the daily rows by key, and dates them `range.from`. Google's own sums over a range would hide a capped day. */
async function* sumRowsByKey(
  chunks: AsyncIterable<ApiRow[]>,
  { range, sumByKey }: RangeRequest,
): AsyncGenerator<ApiRow[]> {
  for await (const chunk of sumByKey(toKeyedMetrics(chunks))) {
    yield chunk.map(({ key, clicks, impressions, weightedPosition }) => ({
      keys: [range.from, ...(JSON.parse(key) as string[])],
      clicks,
      impressions,
      ctr: impressions > 0 ? clicks / impressions : 0,
      position: impressions > 0 ? weightedPosition / impressions : 0,
    }));
  }
}

async function* readByValue(values: readonly DimensionValue[], request: RangeRequest): AsyncGenerator<ApiRow[]> {
  for (const { client, insertKey } of values) {
    for await (const rows of await readRange(client, request)) yield rows.map(insertKey);
  }
}

/** Resolves when the first responses have arrived. For a small result, those are all of it. */
export async function readRange(client: QueryClient, request: RangeRequest): Promise<RowChunks> {
  const { query } = client;
  const { range, sumOverRange } = request;
  if (query.scope) await assertScopeApplied(client, range);
  if (query.dimensions.length === 0) return [await client.fetchRows({ ...range, sumOverRange })];

  const enumeratedDimension = getEnumeratedDimension(query);
  if (enumeratedDimension) {
    const values = await enumerateDimension(client, enumeratedDimension, range);
    if (sumOverRange && query.dimensions.length === 1) return [values.map(({ summedRow }) => summedRow)];
    return readByValue(values, request);
  }

  // If the whole range has fewer than MIN_DAILY_ROW_CAP rows, none of its days can be capped.
  const [rows, controlTotals] = await Promise.all([
    client.fetchRows({ ...range, sumOverRange, rowLimit: MIN_DAILY_ROW_CAP }),
    fetchControlTotals(client, range),
  ]);
  const dayTotals = Object.values(controlTotals ?? {});
  if (controlTotals && rows.length < MIN_DAILY_ROW_CAP && matchesControlTotal(rows, sumMetrics(dayTotals))) {
    return [sortByHour(query, rows)];
  }
  // Empty control totals that contradict `rows` cannot reconcile any day.
  const chunks = readByDay(client, request, dayTotals.length > 0 ? controlTotals : undefined);
  return sumOverRange ? sumRowsByKey(chunks, request) : chunks;
}
