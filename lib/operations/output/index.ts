// Converts query results to CSV, JSON and Parquet.
import type { FileFormatOptions } from '../../core/file-format.ts';
import type { ExportOptions, FormattedResult, QueryResult, QuerySession } from '../../core/warehouse.ts';
import { formatCsv } from './csv.ts';
import { encloseInJsonArray, formatJsonObjects } from './json.ts';

/** The content of a file. A string is UTF-8. */
export type FileChunks = AsyncIterable<Uint8Array | string>;

export async function* formatResult(result: QueryResult, options: FileFormatOptions): FileChunks {
  if (options.format === 'csv') return yield* formatCsv(result, options);
  if (options.format === 'json') return yield* encloseInJsonArray(formatJsonObjects(result));
  const { formatParquet } = await import('./parquet.ts');
  yield* formatParquet(result);
}

async function* completeFile({ columns, body }: FormattedResult, options: FileFormatOptions): FileChunks {
  if (options.format === 'csv') yield* formatCsv({ columns, rows: [] }, options);
  yield* options.format === 'json' ? encloseInJsonArray(body) : body;
}

/** Runs the read-only query `sql`, and lets the warehouse format the result if it can. Read it before `session` is disposed. */
export async function queryAsFile(session: QuerySession, sql: string, options: ExportOptions): Promise<FileChunks> {
  const result = session.exportQuery
    ? await session.exportQuery(sql, options)
    : await session.query(sql, { readOnly: true, parameters: options.parameters });
  return 'body' in result ? completeFile(result, options) : formatResult(result, options);
}
