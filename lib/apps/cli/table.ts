import stringWidth from 'string-width';
import type { Cell } from '../../core/report.ts';
import type { QueryResult } from '../../core/warehouse.ts';
import { escapeControlCharacters } from './format.ts';

/** Column widths are computed over this many buffered rows. A wider cell in a later batch widens only later rows. */
const BUFFERED_ROW_COUNT = 1000;
/** A wider value is printed in full, but other rows are not padded to its width. */
const MAX_COLUMN_WIDTH = 100;

interface MeasuredCell {
  text: string;
  width: number;
}

interface ColumnLayout {
  width: number;
  isRightAligned: boolean;
}

function measureCell(cell: Cell): MeasuredCell {
  const text = cell === null ? 'NULL' : escapeControlCharacters(String(cell));
  return { text, width: stringWidth(text) };
}

function formatRow(cells: MeasuredCell[], layouts: ColumnLayout[]): string {
  const paddedCells = layouts.map(({ width, isRightAligned }, index) => {
    const cell = cells[index]!;
    const padding = ' '.repeat(Math.max(0, width - cell.width));
    if (isRightAligned) return padding + cell.text;
    return index === layouts.length - 1 ? cell.text : cell.text + padding;
  });
  return `${paddedCells.join('  ')}\n`;
}

/** Formats a result as aligned columns. Numeric columns are right-aligned. */
export async function* formatTable(
  { columns, rows }: QueryResult,
  { header }: { header: boolean },
): AsyncGenerator<string> {
  const layouts = columns.map(({ type }) => ({ width: 0, isRightAligned: type === 'bigint' || type === 'double' }));
  const buffer: MeasuredCell[][] = [];
  let needsHeaderSeparator = header;

  function bufferRow(row: Cell[]): void {
    const cells = row.map(measureCell);
    for (const [index, layout] of layouts.entries()) {
      layout.width = Math.max(layout.width, Math.min(MAX_COLUMN_WIDTH, cells[index]!.width));
    }
    buffer.push(cells);
  }

  function flushBuffer(): string {
    const lines = buffer.splice(0).map((cells) => formatRow(cells, layouts));
    if (needsHeaderSeparator) {
      const separator = layouts.map(({ width }) => '-'.repeat(width)).join('  ');
      lines.splice(1, 0, `${separator}\n`);
      needsHeaderSeparator = false;
    }
    return lines.join('');
  }

  if (header) bufferRow(columns.map(({ name }) => name));
  for await (const chunk of rows) {
    for (const row of chunk) bufferRow(row);
    if (buffer.length >= BUFFERED_ROW_COUNT) yield flushBuffer();
  }
  yield flushBuffer();
}
