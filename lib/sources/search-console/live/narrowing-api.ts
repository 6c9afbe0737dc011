import type { AnalyticsApi, QueryRequest, QueryResponse } from '../api.ts';
import { createRangeSplittingApi, RangeTimeoutError } from '../query/range-splitting.ts';

/** Returns an API for one site that repeats a timed-out query in narrower windows, and keeps that width from then on. */
export function createNarrowingApi(api: AnalyticsApi): AnalyticsApi {
  let maxRangeDays = Infinity;

  async function queryAnalytics(site: string, request: QueryRequest): Promise<QueryResponse> {
    try {
      const splittingApi = createRangeSplittingApi(api, maxRangeDays, { stopsAtRowLimit: true });
      return await splittingApi.queryAnalytics(site, request);
    } catch (error) {
      if (!(error instanceof RangeTimeoutError)) throw error;
      maxRangeDays = Math.min(maxRangeDays, error.maxRangeDays);
      return queryAnalytics(site, request);
    }
  }
  return { queryAnalytics };
}
