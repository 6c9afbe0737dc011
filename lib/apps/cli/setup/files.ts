import { randomBytes } from 'node:crypto';
import { appendFile, mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { CredentialsError, getErrorMessage, hasErrorCode } from '../../../core/errors.ts';

/** Returns undefined if `path` does not exist. */
export async function readOptionalFile(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    if (hasErrorCode(error, 'ENOENT')) return undefined;
    throw new CredentialsError(`Cannot read ${path}: ${getErrorMessage(error)}`, 'Pass the path of a readable file.');
  }
}

export async function readRequiredFile(path: string): Promise<string> {
  const text = await readOptionalFile(path);
  if (text === undefined) throw new CredentialsError(`There is no file at ${path}.`, 'Check the path.');
  return text;
}

/** Writes a temporary file and renames it: `mode` applies only to a new file, and a crash leaves the old secret intact. */
export async function writeSecretFile(path: string, text: string): Promise<void> {
  const temporaryPath = `${path}.${randomBytes(4).toString('hex')}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(temporaryPath, text, { mode: 0o600, flag: 'wx' });
  await rename(temporaryPath, path);
}

/** Returns undefined if `path` is outside `directory`. */
function toGitignorePattern(directory: string, path: string): string | undefined {
  const relativePath = relative(directory, path);
  const segments = relativePath.split(sep);
  if (segments[0] === '..' || isAbsolute(segments[0] + sep)) return undefined;
  return segments.join('/').replaceAll(/[*?[\\]/g, '\\$&');
}

/** Appends to the .gitignore of `directory` those `paths` that are inside `directory` and not yet listed. */
export async function addToGitignore(directory: string, paths: string[]): Promise<void> {
  const gitignorePath = join(directory, '.gitignore');
  const text = (await readOptionalFile(gitignorePath)) ?? '';
  const existingPatterns = new Set(text.split('\n').map((line) => line.trim().replaceAll(/^\/|\/$/g, '')));
  const patterns = new Set(paths.flatMap((path) => toGitignorePattern(directory, path) ?? []));
  const newLines = [...patterns.difference(existingPatterns)].map((pattern) => `/${pattern}\n`);
  if (newLines.length === 0) return;
  const separator = text === '' || text.endsWith('\n') ? '' : '\n';
  await appendFile(gitignorePath, separator + newLines.join(''));
}
