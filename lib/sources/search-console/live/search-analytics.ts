// `fetch search-analytics`.
import { addDays, type Day, type DayRange, intersectRanges, toPacificDay } from '../../../core/dates.ts';
import { UsageError } from '../../../core/errors.ts';
import type { Cell, Column } from '../../../core/report.ts';
import type { LiveQueryRequest } from '../../../core/source.ts';
import type { AnalyticsApi, ApiRow } from '../api.ts';
import type { SearchConsoleSettings, SearchType } from '../config.ts';
import { toQuerySpec } from '../custom-reports.ts';
import { parsePredicate, type Predicate } from '../predicate/index.ts';
import { getOldestAvailableDay, isHourly, type QuerySpec } from '../query-spec.ts';
import { QueryClient } from '../query/client.ts';
import { buildAnalyticsColumns, dimensionColumns } from '../reports.ts';
import { getProbeRange, getRetentionRange } from '../retention.ts';
import { readRange } from './range-reader.ts';

const DEFAULT_DAY_COUNT = 30;
/** Google takes up to this many days to finalise a day. */
const FINALISATION_DAYS = 3;
const MAX_LISTED_DAYS = 3;
const METRIC_COLUMNS = ['clicks', 'impressions', 'ctr', 'position'];

export type NoticeHandler = (message: string, fix: string) => void;

/** Reads a part of the result that can fail without the others, such as one search type of one site. */
export type PartitionReader = () => Promise<AsyncIterable<Cell[][]> | Iterable<Cell[][]>>;

interface AnalyticsQueryPlan {
  columns: Pick<Column, 'name' | 'type'>[];
  /** Emits a notice for the requested days that Google does not have, or has not finalised. */
  emitRangeNotices(): void;
  createPartitionReaders(api: AnalyticsApi, site: string): PartitionReader[];
}

function applyDefaultRange({ from, to }: Partial<DayRange>, today: Day): DayRange {
  const yesterday = addDays(today, -1);
  const defaultLastDay = from && from > yesterday ? from : yesterday;
  const lastDay = to ?? defaultLastDay;
  return { from: from ?? addDays(lastDay, 1 - DEFAULT_DAY_COUNT), to: lastDay };
}

function formatDays(days: readonly Day[]): string {
  const sortedDays = [...new Set(days)].toSorted();
  if (sortedDays.length <= MAX_LISTED_DAYS) return sortedDays.join(', ');
  return `${sortedDays.length} days from ${sortedDays[0]} to ${sortedDays.at(-1)}`;
}

function describeIncompleteness(rowCap: number | undefined): string {
  if (rowCap === undefined) return "fall short of Google's own total";
  return `were capped at Google's limit of ${rowCap.toLocaleString('en')} a day`;
}

function shouldIncludeFresh(predicate: Predicate, query: QuerySpec, settings: SearchConsoleSettings): boolean {
  if (!isHourly(query)) return (predicate.dataState ?? settings.dataState) === 'all';
  if (predicate.dataState === 'final') {
    const fix = 'Remove dataState, and end the range earlier.';
    throw new UsageError("Google cannot group by hour with dataState = 'final'.", fix);
  }
  return true;
}

/** The output has the dimensions in the predicate's order. `reportIndex` is -1 for `date`, which is not a report column. */
function listOutputColumns(predicate: Predicate, query: QuerySpec) {
  const reportColumns = buildAnalyticsColumns(query);
  const keyNames = predicate.dimensions.map((dimension) =>
    dimension === 'date' ? dimension : dimensionColumns[dimension].name,
  );
  return [...keyNames, ...METRIC_COLUMNS].map((name) => {
    const reportIndex = reportColumns.findIndex((column) => column.name === name);
    return { name, type: reportColumns[reportIndex]?.type ?? 'date', reportIndex };
  });
}

/** Sends no request. Throws a UsageError if `where` is invalid. */
export function planAnalyticsQuery(
  { where, sumByKey }: Pick<LiveQueryRequest, 'where' | 'sumByKey'>,
  settings: SearchConsoleSettings,
  now: number,
  emitNotice: NoticeHandler,
): AnalyticsQueryPlan {
  const predicate = parsePredicate(where);
  const searchTypes = predicate.searchTypes ?? ['web'];
  const query = toQuerySpec({ ...predicate, searchTypes });
  const includeFresh = shouldIncludeFresh(predicate, query, settings);
  const sumOverRange = !isHourly(query) && !predicate.dimensions.includes('date');
  const outputColumns = listOutputColumns(predicate, query);
  const reportIndexes = outputColumns.map(({ reportIndex }) => reportIndex);

  const today = toPacificDay(now);
  const requestedRange = applyDefaultRange(predicate, today);
  const oldestDay = getOldestAvailableDay(query, now);
  const range = { ...intersectRanges(requestedRange, getProbeRange(now), { from: oldestDay }), includeFresh };

  function emitRangeNotices(): void {
    const retainedRange = intersectRanges(getRetentionRange(now), { from: oldestDay });
    if ((predicate.from || predicate.to) && requestedRange.from < retainedRange.from) {
      const message = `Google has no data for this query before ${retainedRange.from}.`;
      emitNotice(message, 'For earlier days, query the synced tables.');
    }
    if (requestedRange.to <= addDays(today, -FINALISATION_DAYS)) return;
    const prefix = 'The last two or three days are not final';
    if (includeFresh) {
      const action = isHourly(query) ? 'End the range earlier' : "Add dataState = 'final'";
      emitNotice(`${prefix}, and will grow.`, `${action} to leave them out.`);
    } else {
      emitNotice(`${prefix}, so they are left out.`, "Add dataState = 'all' to count them.");
    }
  }

  async function readSearchType(api: AnalyticsApi, site: string, searchType: SearchType) {
    const client = new QueryClient(api, query, site, searchType);
    const incompleteDaysByCap = new Map<number | undefined, Day[]>();
    const onIncompleteDay = (date: Day, rowCap: number | undefined) => {
      incompleteDaysByCap.getOrInsert(rowCap, []).push(date);
    };
    const chunks = await readRange(client, { range, sumOverRange, sumByKey, onIncompleteDay });

    const toOutputRows = (apiRows: ApiRow[]): Cell[][] =>
      client
        .toReportRows(apiRows, includeFresh)
        .map((row, rowIndex) => [
          site,
          searchType,
          ...reportIndexes.map((index) => (index < 0 ? apiRows[rowIndex]?.keys[0] : row[index]) ?? null),
        ]);

    async function* generateOutputRows(): AsyncGenerator<Cell[][]> {
      for await (const apiRows of chunks) yield toOutputRows(apiRows);
      for (const [rowCap, days] of incompleteDaysByCap) {
        emitNotice(
          `The ${searchType} rows of ${site} ${describeIncompleteness(rowCap)} on ${formatDays(days)}.`,
          'Google omits the rows with the fewest clicks. For complete totals, group by fewer dimensions.',
        );
      }
    }
    return generateOutputRows();
  }

  return {
    columns: [
      { name: 'site_url', type: 'text' },
      { name: 'search_type', type: 'text' },
      ...outputColumns.map(({ name, type }) => ({ name, type })),
    ],
    emitRangeNotices,
    createPartitionReaders(api, site) {
      if (range.from > range.to) return [];
      return searchTypes.map((searchType) => () => readSearchType(api, site, searchType));
    },
  };
}
