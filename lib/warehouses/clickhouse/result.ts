import type { Cell, ColumnType } from '../../core/report.ts';
import type { QueryResult } from '../../core/warehouse.ts';
import { toCell } from '../sql/cells.ts';

/** JSONCompactEachRowWithNamesAndTypes starts with one line of column names and one of column types. */
const HEADER_LINE_COUNT = 2;

export function toColumnType(typeName: string): ColumnType {
  const baseType = typeName.replace(/^(?:LowCardinality\()?(?:Nullable\()?/, '');
  if (/^(?:U?Int\d|Decimal\(\d+, 0\))/.test(baseType)) return 'bigint';
  if (/^(?:Float|Decimal)/.test(baseType)) return 'double';
  if (baseType.startsWith('DateTime')) return 'timestamp';
  if (baseType.startsWith('Date')) return 'date';
  return baseType.startsWith('Bool') ? 'boolean' : 'text';
}

function toPrimitive(type: ColumnType, value: unknown): Cell {
  if (type === 'double' && typeof value === 'string') return value.replace('inf', 'Infinity');
  return typeof value === 'object' && value ? JSON.stringify(value) : (value as Cell);
}

/** Reads the header of `stream` immediately, and its rows on demand. `mapError` converts errors among the rows. */
export async function readQueryResult(
  stream: AsyncIterable<{ text: string }[]>,
  mapError: (error: unknown) => Error,
): Promise<QueryResult> {
  const iterator = stream[Symbol.asyncIterator]();

  /** Returns undefined at the end of the stream. */
  async function readLines(): Promise<unknown[][] | undefined> {
    const { done, value } = await iterator.next();
    return done ? undefined : value.map(({ text }) => JSON.parse(text) as unknown[]);
  }

  let initialLines: unknown[][] = [];
  while (initialLines.length < HEADER_LINE_COUNT) {
    const lines = await readLines();
    if (!lines) break;
    initialLines = initialLines.concat(lines);
  }
  const [names = [], typeNames = []] = initialLines as string[][];
  const columns = names.map((name, index) => ({ name, type: toColumnType(typeNames[index] ?? '') }));
  const toRow = (line: unknown[]) => columns.map(({ type }, index) => toCell(type, toPrimitive(type, line[index])));

  async function* readChunks() {
    try {
      let lines: unknown[][] | undefined = initialLines.slice(HEADER_LINE_COUNT);
      while (lines) {
        yield lines.map(toRow);
        lines = await readLines();
      }
    } catch (error) {
      throw mapError(error);
    } finally {
      await iterator.return?.();
    }
  }
  return { columns, rows: readChunks() };
}
