// Google does not group by search appearance together with another dimension, not even the date. So the dimension's
// values are listed first, and each is then queried as a filter. Used by `sync` and `fetch`.
import type { ApiRow } from '../api.ts';
import type { Dimension } from '../config.ts';
import { restrictToValue } from '../query-spec.ts';
import type { QueryClient, QueryRange } from './client.ts';

export interface DimensionValue {
  value: string;
  /** The value's metrics, summed over the range. Its keys are the range's first day and `value`. */
  summedRow: ApiRow;
  /** Queries this value only, grouped by the other dimensions. */
  client: QueryClient;
  /** Inserts `value` into the keys of a row from `client`, which gives a row of the original query. */
  insertKey: (row: ApiRow) => ApiRow;
}

/** Returns the value in a row that is grouped by date and one dimension. */
export const getDimensionValue = ({ keys }: ApiRow): string => keys[1] ?? '';

/** Lists the values that `dimension` has in `range`. Only an empty page ends the list, since Google sends short pages. */
export async function enumerateDimension(
  client: QueryClient,
  dimension: Dimension,
  range: QueryRange,
): Promise<DimensionValue[]> {
  const query = { ...client.query, dimensions: [dimension] };
  const rowsByValue = new Map<string, ApiRow>();
  let startRow = 0;
  while (true) {
    const page = await client.fetchRows({ ...range, query, sumOverRange: true, startRow });
    if (page.length === 0) break;
    for (const row of page) rowsByValue.set(getDimensionValue(row), row);
    startRow += page.length;
  }

  const keyIndex = client.query.dimensions.indexOf(dimension) + 1;
  return Array.from(rowsByValue, ([value, summedRow]) => ({
    value,
    summedRow,
    client: client.withQuery(restrictToValue(client.query, dimension, value)),
    insertKey: (row) => ({ ...row, keys: row.keys.toSpliced(keyIndex, 0, value) }),
  }));
}
