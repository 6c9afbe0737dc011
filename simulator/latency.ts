import type { ApiName, ApiResponse } from './http.ts';

/** The benchmark's latency model. Its coefficients are assumptions, not measurements of Google. */
export function computeLatencyMs(
  api: ApiName,
  { rowCount = 0, dayCount = 0 }: Pick<ApiResponse, 'rowCount' | 'dayCount'>,
): number {
  if (api === 'analytics') return 300 + 0.12 * rowCount + 2 * dayCount;
  if (api === 'bigQuery') return 300 + 0.05 * rowCount;
  if (api === 'ads') return 1000 + 0.05 * rowCount;
  return 300;
}

/** Returns the load quota cost of one Search Analytics page that groups or filters by `dimensions`. */
export function computeLoadUnits(dayCount: number, dimensions: readonly string[]): number {
  const usesPage = dimensions.includes('page');
  const usesQuery = dimensions.includes('query');
  if (usesPage && usesQuery) return dayCount * 4;
  if (usesPage || usesQuery) return dayCount;
  return dayCount * 0.02;
}
