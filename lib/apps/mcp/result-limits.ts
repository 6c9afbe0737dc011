// Keeps a tool result small enough for a model's context.
import type { QueryResult } from '../../core/warehouse.ts';

export const MAX_RESULT_ROWS = 1000;
const MAX_ROWS_BYTES = 50_000;

export interface LimitedRows<Row> {
  rows: Row[];
  isTruncated: boolean;
}

/** Returns the first rows that fit MAX_RESULT_ROWS and, as JSON, MAX_ROWS_BYTES. It reads one row more at most. */
export async function limitRows<Row>(source: Iterable<Row> | AsyncIterable<Row>): Promise<LimitedRows<Row>> {
  const rows: Row[] = [];
  let byteCount = 0;
  for await (const row of source) {
    byteCount += Buffer.byteLength(JSON.stringify(row)) + 1;
    if (rows.length === MAX_RESULT_ROWS || byteCount > MAX_ROWS_BYTES) return { rows, isTruncated: true };
    rows.push(row);
  }
  return { rows, isTruncated: false };
}

export async function* iterateRows({ rows }: QueryResult) {
  for await (const chunk of rows) yield* chunk;
}
