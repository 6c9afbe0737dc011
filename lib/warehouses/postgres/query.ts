import { type FieldDef, type PoolClient, types } from 'pg';
import Cursor from 'pg-cursor';
import type { Cell, ColumnType } from '../../core/report.ts';
import type { QueryOptions, QueryResult } from '../../core/warehouse.ts';
import { toCell } from '../sql/cells.ts';
import { QueryError } from '../sql/errors.ts';
import { isQuery } from '../sql/statement.ts';
import { ServerError } from './errors.ts';
import { type Connection, type ConnectionPool, TEXT_TYPES } from './pool.ts';

const ROWS_PER_CHUNK = 5000;
/** The SQLSTATE classes that a user cannot resolve by correcting the SQL. */
const OPERATIONAL_SQL_STATE = /^(?:08|28|40|53|57|58|XX)/;

const { BOOL, DATE, FLOAT4, FLOAT8, INT2, INT4, INT8, NUMERIC, TIMESTAMP, TIMESTAMPTZ } = types.builtins;
const COLUMN_TYPES: Partial<Record<number, ColumnType | 'numeric'>> = {
  [BOOL]: 'boolean',
  [DATE]: 'date',
  [FLOAT4]: 'double',
  [FLOAT8]: 'double',
  [INT2]: 'bigint',
  [INT4]: 'bigint',
  [INT8]: 'bigint',
  [NUMERIC]: 'numeric',
  [TIMESTAMP]: 'timestamp',
  [TIMESTAMPTZ]: 'timestamp',
};

type TextRow = (string | null)[];

interface Chunk {
  fields: FieldDef[];
  rows: TextRow[];
}

const isInteger = (text: string): boolean => /^-?\d+$/.test(text);

/** Both the sum of integers and a ratio have the type NUMERIC with no declared scale, so the first chunk decides. */
function getColumnType({ fields, rows }: Chunk, index: number): ColumnType {
  const type = COLUMN_TYPES[fields[index]!.dataTypeID] ?? 'text';
  if (type !== 'numeric') return type;
  const values = rows.flatMap((row) => row[index] ?? []);
  return values.length > 0 && values.every(isInteger) ? 'bigint' : 'double';
}

function parseCell(type: ColumnType, text: string | null): Cell {
  if (text === null) return null;
  if (type === 'boolean') return text === 't';
  return toCell(type === 'bigint' && !isInteger(text) ? 'double' : type, text);
}

function fetchChunk(client: PoolClient, cursor: Cursor<TextRow>): Promise<Chunk> {
  const { promise, resolve, reject } = Promise.withResolvers<Chunk>();
  // A cursor never reports an error that follows its last row, such as a failed commit.
  client.on('error', reject).connection.on('errorMessage', reject);
  // The driver omits `result` if the cursor has ended already.
  cursor.read(ROWS_PER_CHUNK, (error, rows, result?: { fields: FieldDef[] }) =>
    error ? reject(error) : resolve({ rows, fields: result?.fields ?? [] }),
  );
  return promise.finally(() => client.off('error', reject).connection.off('errorMessage', reject));
}

function mapQueryError(connection: Connection, driverError: unknown): Error {
  const error = connection.mapError(driverError);
  const isInvalidSql = error instanceof ServerError && !OPERATIONAL_SQL_STATE.test(error.sqlState);
  return isInvalidSql ? new QueryError(error.message) : error;
}

/**
 * `statement` is a result of `prepareStatement`. A cursor uses the extended protocol, in which the server accepts only
 * one statement, so a read-only query cannot end its transaction and then write.
 */
export async function executeQuery(
  pool: ConnectionPool,
  statement: string,
  { readOnly, signal }: QueryOptions,
): Promise<QueryResult> {
  const connection = await pool.acquire(readOnly ? 'read' : 'autocommit', signal);
  const cursor = connection.client.query(new Cursor<TextRow>(statement, [], { rowMode: 'array', types: TEXT_TYPES }));

  /** Releases the connection after the last chunk, or after a failure. */
  async function readChunk(): Promise<Chunk> {
    try {
      const chunk = await fetchChunk(connection.client, cursor);
      if (chunk.rows.length === ROWS_PER_CHUNK) return chunk;
      // The rollback also reverts any setting that the query has changed.
      if (readOnly) await connection.client.query('ROLLBACK');
      connection.release(isQuery(statement));
      return chunk;
    } catch (error) {
      connection.release(false);
      throw mapQueryError(connection, error);
    }
  }

  const firstChunk = await readChunk();
  const columns = firstChunk.fields.map(({ name }, index) => ({ name, type: getColumnType(firstChunk, index) }));
  const parseRow = (row: TextRow) => row.map((text, index) => parseCell(columns[index]!.type, text));

  async function* readRows(): AsyncGenerator<Cell[][]> {
    try {
      let { rows } = firstChunk;
      while (rows.length > 0) {
        yield rows.map(parseRow);
        if (rows.length < ROWS_PER_CHUNK) return;
        ({ rows } = await readChunk());
      }
    } finally {
      connection.release(false);
    }
  }
  return { columns, rows: readRows() };
}
