import type { Day } from '../../../core/dates.ts';
import type { ApiRow } from '../api.ts';
import { getRowDate } from './client.ts';

/** Whether more than half of the days have as many impressions in `scopedRows` as they have without a scope. */
export function isScopeIgnored(scopedRows: readonly ApiRow[], unscopedImpressions: Record<Day, number>): boolean {
  const unreducedRows = scopedRows.filter(
    (row) => row.impressions >= (unscopedImpressions[getRowDate(row)] ?? Infinity),
  );
  return unreducedRows.length > Object.keys(unscopedImpressions).length / 2;
}
