import { dirname, resolve } from 'node:path';
import { parsePostgresUrl } from '../../../warehouses/postgres/url.ts';
import { UsageError } from '../../../core/errors.ts';
import { POSTGRES_URL_FILE_NAME } from './config-template.ts';
import { addToGitignore, readOptionalFile, readRequiredFile, writeSecretFile } from './files.ts';
import { confirmOverwrite, type InitOptions } from './init-settings.ts';
import type { Prompter } from './prompter.ts';

export interface PostgresUrlInput {
  text: string;
  inputPath: string;
}

/** Reads and validates the file of `--postgres-url`. It does not connect: `doctor` does. */
export async function readPostgresUrl(
  flagPath: string,
  options: InitOptions,
  prompter: Prompter,
): Promise<PostgresUrlInput> {
  if (flagPath.includes('://')) {
    throw new UsageError('--postgres-url takes a file, not the URL.', 'Save the URL in a file, and pass its path.');
  }
  const inputPath = resolve(flagPath);
  const text = (await readRequiredFile(inputPath)).trim();
  parsePostgresUrl(text, inputPath);
  const savedPath = resolve(dirname(options.config), POSTGRES_URL_FILE_NAME);
  const savedText = await readOptionalFile(savedPath);
  if (savedText !== undefined && savedText.trim() !== text) {
    await confirmOverwrite(savedPath, 'pass that file to --postgres-url', options, prompter);
  }
  return { text, inputPath };
}

export async function savePostgresUrl(directory: string, { text, inputPath }: PostgresUrlInput): Promise<void> {
  const savedPath = resolve(directory, POSTGRES_URL_FILE_NAME);
  await addToGitignore(directory, [savedPath, inputPath]);
  await writeSecretFile(savedPath, `${text}\n`);
}
