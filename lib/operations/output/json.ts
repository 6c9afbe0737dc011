import { getUniqueColumnNames } from '../../core/file-format.ts';
import type { QueryResult } from '../../core/warehouse.ts';

const SEPARATOR = ',\n';

/** Yields each row as a JSON object that is followed by SEPARATOR. */
export async function* formatJsonObjects({ columns, rows }: QueryResult): AsyncGenerator<Uint8Array> {
  const keyPrefixes = getUniqueColumnNames(columns).map((key) => `${JSON.stringify(key)}:`);
  for await (const chunk of rows) {
    const lines = chunk.map(
      (row) =>
        `{${keyPrefixes.map((keyPrefix, index) => keyPrefix + JSON.stringify(row[index])).join(',')}}${SEPARATOR}`,
    );
    yield Buffer.from(lines.join(''));
  }
}

/** Encloses `objects` in brackets, and removes the SEPARATOR after the last. A chunk may end at any byte. */
export async function* encloseInJsonArray(objects: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array | string> {
  let pendingChunk: Uint8Array | undefined;
  for await (const chunk of objects) {
    if (chunk.length === 0) continue;
    if (pendingChunk && chunk.length < SEPARATOR.length) {
      pendingChunk = Buffer.concat([pendingChunk, chunk]);
      continue;
    }
    yield pendingChunk ?? '[\n';
    pendingChunk = chunk;
  }
  if (pendingChunk) yield pendingChunk.subarray(0, -SEPARATOR.length);
  yield pendingChunk ? '\n]\n' : '[]\n';
}
