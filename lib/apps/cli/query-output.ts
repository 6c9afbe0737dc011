import type { FileFormat } from '../../core/file-format.ts';
import type { QueryResult } from '../../core/warehouse.ts';
import { type FileChunks, formatResult } from '../../operations/output/index.ts';
import { escapeControlCharacters } from './format.ts';
import { printOutput } from './stdio.ts';
import { formatTable } from './table.ts';

export interface OutputOptions {
  format?: 'table' | FileFormat;
  header?: boolean;
}

/** Each of `chunks` must end at a character boundary. */
async function* escapeLines(chunks: FileChunks): AsyncGenerator<string> {
  for await (const chunk of chunks)
    yield Buffer.from(chunk).toString().split('\n').map(escapeControlCharacters).join('\n');
}

export function formatOutput(result: QueryResult, { format = 'table', header = true }: OutputOptions): FileChunks {
  return format === 'table' ? formatTable(result, { header }) : formatResult(result, { format, header });
}

export function printResult(result: QueryResult, options: OutputOptions = {}): Promise<void> {
  const chunks = formatOutput(result, options);
  return printOutput(process.stdout.isTTY ? escapeLines(chunks) : chunks);
}
