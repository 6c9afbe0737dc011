import { fstatSync } from 'node:fs';
import { UsageError } from '../../../core/errors.ts';
import { queryAsFile } from '../../../operations/output/index.ts';
import { type CommonOptions, openDeployment } from '../options.ts';
import { inferFileFormat, replaceFile, resolveOutputPath } from '../output-file.ts';
import { formatOutput, type OutputOptions, printResult } from '../query-output.ts';
import { readStatement } from '../sql-input.ts';
import { printOutput } from '../stdio.ts';

const STDOUT_FD = 1;

interface SqlOptions extends CommonOptions, OutputOptions {
  write?: boolean;
  file?: string;
  out?: string;
}

export async function runCommand(options: SqlOptions, argument?: string): Promise<void> {
  const { out, header } = options;
  const format = options.format ?? (out === undefined ? 'table' : inferFileFormat(out));
  const isTerminal = out === undefined && process.stdout.isTTY;
  if (isTerminal && format === 'parquet') {
    throw new UsageError('Parquet is binary, and standard output is a terminal.', 'Add --out FILE.');
  }
  const sql = await readStatement(argument, options.file);
  const { config, warehouse } = await openDeployment(options);
  if (!warehouse) {
    throw new UsageError(
      'This stack has no warehouse to query: its config has `redshift: none`.',
      'Omit --aws to query the local warehouse, or read the archive as docs/downstream.md shows.',
    );
  }
  const outputPath = out === undefined ? undefined : await resolveOutputPath(out, config.local.directory);
  const readOnly = !options.write;
  await using session = await (readOnly ? warehouse.openReader() : warehouse.openWriter());

  if (readOnly && !isTerminal && format !== 'table') {
    const isIncremental = !outputPath && !fstatSync(STDOUT_FD).isFile();
    const chunks = await queryAsFile(session, sql, { format, header, isIncremental });
    return await (outputPath ? replaceFile(outputPath, chunks) : printOutput(chunks));
  }
  const result = await session.query(sql, { readOnly });
  await (outputPath ? replaceFile(outputPath, formatOutput(result, { format, header })) : printResult(result, options));
}
