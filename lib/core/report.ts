/** Timestamps are UTC. */
export type ColumnType = 'text' | 'bigint' | 'double' | 'boolean' | 'date' | 'timestamp';

export interface Column {
  name: string;
  type: ColumnType;
  description: string;
  /** The maximum length of a `text` value in UTF-8 bytes. `getMaxBytes` supplies the default. */
  bytes?: number;
}

export interface Table {
  table: string;
  description: string;
  columns: readonly Column[];
}

/**
 * An entity that becomes one table. It is plain data, from which DDL, sanitizing and documentation are derived.
 * `columns` are specific to the report, and `getFileColumns` adds those that all reports have.
 */
export interface Report extends Table {
  /** The name used in the `reports` config key and the `--report` flag. */
  name: string;
  source: string;
  propertyColumn: string;
  /** The column that distinguishes a property's streams, such as `search_type`. Without one, the variant is `''`. */
  variantColumn?: string;
  /** The names of the `columns` that identify a row within a slice. */
  key: readonly string[];
  /** The canonical definition of a custom report. It must not change once rows are stored. */
  definition?: string;
}

/** A `bigint` may be a string of digits, to remain exact beyond 2^53. Dates and timestamps are ISO 8601 strings. */
export type Cell = string | number | boolean | null;

/** One cell for each of `Report.columns`, in the same order. */
export type Row = Cell[];

const DEFAULT_MAX_BYTES = 256;

export const getMaxBytes = (column: Column): number => column.bytes ?? DEFAULT_MAX_BYTES;

export const MAX_PROPERTY_BYTES = 2048;

export const loadedAtColumn: Column = { name: 'loaded_at', type: 'timestamp', description: 'When the row was loaded.' };

/** Returns the fields of each line in a data file, except `version`. */
export const getFileColumns = ({ propertyColumn, variantColumn, columns }: Report): Column[] => [
  { name: propertyColumn, type: 'text', bytes: MAX_PROPERTY_BYTES, description: 'The property.' },
  ...(variantColumn ? [{ name: variantColumn, type: 'text', description: 'The stream.' } as const] : []),
  { name: 'date', type: 'date', description: 'The day.' },
  ...columns,
  { name: 'fetched_at', type: 'timestamp', description: 'When the row was read.' },
];

export const toTable = (report: Report): Table => ({
  table: report.table,
  description: report.description,
  columns: [...getFileColumns(report), loadedAtColumn],
});

export const toRow = (report: Report, values: Record<string, Cell | undefined>): Row =>
  report.columns.map(({ name }) => values[name] ?? null);
