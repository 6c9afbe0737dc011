// Sends a query as several requests over consecutive date windows, after a wider request has timed out.
import { listDays } from '../../../core/dates.ts';
import { TransientError } from '../../../core/errors.ts';
import { RequestTimeoutError } from '../../google-common/http.ts';
import type { AnalyticsApi, ApiRow, QueryRequest, QueryResponse } from '../api.ts';

/** Each timeout narrows the windows by this factor, so 16 months reach two days after four timeouts. */
const NARROWING_FACTOR = 4;

/** A request for several days timed out. */
export class RangeTimeoutError extends TransientError {
  /** The widest window to try next. */
  readonly maxRangeDays: number;

  constructor(message: string, dayCount: number) {
    super(message);
    this.maxRangeDays = Math.ceil(dayCount / NARROWING_FACTOR);
  }
}

const hasIncompleteDate = ({ metadata }: QueryResponse): boolean =>
  Boolean(metadata?.firstIncompleteDate ?? metadata?.first_incomplete_date);

function addRows(a: ApiRow, b: ApiRow): ApiRow {
  const clicks = a.clicks + b.clicks;
  const impressions = a.impressions + b.impressions;
  const weightedPosition = (a.position ?? 0) * a.impressions + (b.position ?? 0) * b.impressions;
  return {
    keys: a.keys,
    clicks,
    impressions,
    ctr: clicks / impressions || 0,
    position: weightedPosition / impressions || 0,
  };
}

/** Sums the rows that have the same keys, as those of several windows do if they are not grouped by date. */
export function mergeRows(rows: readonly ApiRow[]): ApiRow[] {
  const rowGroups = Map.groupBy(rows, ({ keys }) => JSON.stringify(keys));
  return Array.from(rowGroups.values(), (group) => group.reduce(addRows));
}

/**
 * Returns an API whose requests span at most `maxRangeDays`, and throw `RangeTimeoutError` without a retry. With
 * `stopsAtRowLimit`, it skips the remaining windows once the page is full, for a caller that discards a full page.
 */
export function createRangeSplittingApi(
  api: AnalyticsApi,
  maxRangeDays = Infinity,
  { stopsAtRowLimit = false } = {},
): AnalyticsApi {
  async function queryWindow(site: string, request: QueryRequest, dayCount: number): Promise<QueryResponse> {
    try {
      return await api.queryAnalytics(site, request, dayCount > 1);
    } catch (error) {
      throw error instanceof RequestTimeoutError && dayCount > 1
        ? new RangeTimeoutError(error.message, dayCount)
        : error;
    }
  }

  return {
    async queryAnalytics(site, request) {
      const { startDate, endDate, startRow = 0, rowLimit = Infinity, dimensions = [] } = request;
      const days = listDays({ from: startDate, to: endDate });
      if (days.length <= maxRangeDays) return queryWindow(site, request, days.length);
      let rows: ApiRow[] = [];
      let metadata: QueryResponse['metadata'];
      for (let offset = 0; offset < days.length; offset += maxRangeDays) {
        const windowDays = days.slice(offset, offset + maxRangeDays);
        const windowRequest = { ...request, startDate: windowDays[0]!, endDate: windowDays.at(-1)!, startRow: 0 };
        const response = await queryWindow(site, windowRequest, windowDays.length);
        rows = mergeRows([...rows, ...(response.rows ?? [])]);
        if (hasIncompleteDate(response)) metadata ??= response.metadata;
        if (stopsAtRowLimit && rows.length >= startRow + rowLimit) break;
      }
      // Google sorts by clicks unless it groups by date.
      if (!dimensions.includes('date')) rows.sort((a, b) => b.clicks - a.clicks);
      return { rows: rows.slice(startRow), metadata };
    },
  };
}
