import { formatDay } from '../calendar.ts';
import type { SearchType } from '../specs.ts';
import { aggregateDay, hasPosition } from './aggregation.ts';
import { computeServedRange } from './analytics.ts';
import type { Filter, FilterList } from './filters.ts';
import { parseAnalyticsQuery } from './query.ts';
import type { AnalyticsQuery } from './query.ts';
import type { Dimension } from './request-fields.ts';
import { computeDataWindow } from './site.ts';
import type { Site } from './site.ts';

export interface QueryOptions {
  /** Default `web`. */
  type?: SearchType;
  /** Rows are always per day, even if `date` is not listed. */
  dimensions?: readonly Dimension[];
  filters?: readonly Filter[];
  filterLists?: readonly FilterList[];
  aggregationType?: 'auto' | 'byPage' | 'byProperty';
  scope?: 'overall' | 'generativeAi';
  /** Default `final`, or `hourly_all` if `dimensions` includes `hour`. */
  dataState?: AnalyticsQuery['dataState'];
  /** Default: the oldest date that Google serves. An earlier date includes expired days, which a warehouse retains. */
  from?: string;
  to?: string;
}

export interface ExpectedRowsQuery extends QueryOptions {
  site: string;
}

/** Has one field for each requested dimension. */
export interface ExpectedRow extends Partial<Record<Dimension, string>> {
  date: string;
  clicks: number;
  impressions: number;
  ctr: number;
  /** Null for Discover, Google News and the AI scope. */
  position: number | null;
  dataState: 'final' | 'fresh';
}

export function toAnalyticsQuery(options: QueryOptions): AnalyticsQuery {
  const { type, dimensions = [], filters, filterLists, aggregationType, scope, from, to } = options;
  const defaultDataState = dimensions.includes('hour') ? 'hourly_all' : 'final';
  return parseAnalyticsQuery({
    type,
    dimensions,
    dimensionFilterGroups: [{ filters, filterLists }],
    aggregationType,
    scope,
    dataState: options.dataState ?? defaultDataState,
    startDate: from ?? formatDay(0),
    endDate: to ?? '9999-12-31',
  });
}

export function computeExpectedRows(site: Site, options: QueryOptions, now: number): ExpectedRow[] {
  const query = toAnalyticsQuery(options);
  const dataWindow = computeDataWindow(now);
  const range = computeServedRange(query, dataWindow);
  if (options.from) range.firstDay = query.firstDay;
  const includesPosition = hasPosition(query);
  return site.listDayData(query.searchType, range, dataWindow.today).flatMap((dayData) =>
    aggregateDay(site, dayData, query, now).map(({ keys, clicks, impressions, positionSum }) => {
      const row: ExpectedRow = {
        date: dayData.date,
        clicks,
        impressions,
        ctr: clicks / impressions,
        position: includesPosition ? positionSum / impressions : null,
        dataState: dayData.day > dataWindow.lastFinalDay ? 'fresh' : 'final',
      };
      for (let i = 0; i < keys.length; i++) row[query.dimensions[i]!] = keys[i]!;
      return row;
    }),
  );
}
