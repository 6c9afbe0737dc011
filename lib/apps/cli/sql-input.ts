import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { decodeText } from '../../config/text-input.ts';
import { getErrorMessage, UsageError } from '../../core/errors.ts';

const STANDARD_INPUT = '-';

async function readSqlFile(file: string): Promise<string> {
  if (file === STANDARD_INPUT) return decodeText(await buffer(process.stdin), 'Standard input');
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new UsageError(`Cannot read ${file}: ${getErrorMessage(error)}`, 'Set --file to the path of a SQL file.');
  });
  return decodeText(bytes, file);
}

/** Returns the statement of `sql`: its argument, the content of `file`, or standard input if either is `-`. */
export async function readStatement(argument: string | undefined, file: string | undefined): Promise<string> {
  const fix = 'Pass one statement in quotes, a file with --file FILE, or - to read standard input.';
  if (argument !== undefined && file !== undefined) throw new UsageError('Both a statement and --file are given.', fix);
  if (argument !== undefined && /^\S+\.sql$/i.test(argument)) {
    throw new UsageError(`${argument} is a file name, not a statement.`, `Write --file ${argument}.`);
  }
  const inputFile = argument === STANDARD_INPUT ? argument : file;
  const statement = inputFile === undefined ? argument : await readSqlFile(inputFile);
  if (!statement?.trim()) throw new UsageError('There is no statement to run.', fix);
  return statement;
}
