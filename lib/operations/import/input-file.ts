// Types and helpers shared by the CSV, JSON Lines and Parquet readers.
import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { quotedString } from '@duckdb/node-api';

export interface InputFile {
  /** The command-line argument, for messages. */
  name: string;
  path: string;
  isGzipped: boolean;
  /** The values of columns that the file lacks, by column name. */
  constantColumns?: Record<string, string>;
}

/** A file read as a table in which every column is text, so that the query `007` is never parsed as a number. */
export interface FileTable {
  /** The results of `normalizeColumnName`. */
  columnNames: string[];
  /** Set when `columnNames` comes from the first rows only. */
  isSampled?: true;
  /**
   * Returns a query for `columnNames` (NULL for a column that the file lacks), `ordinal` and `row_error`.
   * `row_error` describes a defect of the whole row, and is NULL for a well-formed row.
   */
  buildSelect(columnNames: readonly string[]): string;
  /** Converts a row's `ordinal` to its location in the file, such as "line 12". */
  locateRow(ordinal: number): Promise<string>;
  /** Converts the "line" of a DuckDB error to a location, for formats in which that number counts records. */
  locateRecord?(recordNumber: number): Promise<string>;
}

export const NOTHING_IMPORTED = 'Nothing was imported.';
export const COLUMN_COUNT_ERROR = 'it does not have one value for each column';

/** Maps `Site URL`, `SITE_URL` and `_site_url` to `site_url`. */
export function normalizeColumnName(name: string): string {
  return name
    .trim()
    .toLowerCase()
    .replaceAll(/[\s-]+/g, '_')
    .replace(/^_/, '');
}

/** Escapes glob characters, because DuckDB would otherwise read `a1.csv` for the path `a[1].csv`. */
export function toPathLiteral(path: string): string {
  return quotedString(path.replaceAll(/[*?[]/g, '[$&]'));
}

/** Returns the decompressed content. */
export function openByteStream({ path, isGzipped }: InputFile): Readable {
  const stream = createReadStream(path);
  // The callback is empty because the returned stream also emits the error.
  return isGzipped ? pipeline(stream, createGunzip(), () => {}) : stream;
}

/** Returns a `read_csv` table expression with an `ordinality` column. `options` are further named parameters. */
export function buildReadCsv({ path, isGzipped }: InputFile, options: string): string {
  return `read_csv(${toPathLiteral(path)}, compression = '${isGzipped ? 'gzip' : 'none'}', auto_detect = false,
    header = false, hive_partitioning = false, buffer_size = 4000000, ${options}) WITH ORDINALITY`;
}

/** Returns a table expression with the columns `line` and `ordinality`. */
export function buildReadLines(file: InputFile): string {
  return buildReadCsv(
    file,
    `strict_mode = false, delim = chr(1), quote = '', escape = '', columns = {line: 'VARCHAR'}`,
  );
}
