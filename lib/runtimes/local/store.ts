import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import type { Readable } from 'node:stream';
import { computeShortHash } from '../../core/archive.ts';
import { ConflictError, hasErrorCode } from '../../core/errors.ts';
import type { ObjectStore } from '../../core/ports.ts';
import { ARCHIVE_PREFIX, COMPLETIONS_PREFIX, TEMPORARY_PREFIX } from '../../storage/keys.ts';

function ignoreNotFound(error: unknown): undefined {
  if (!hasErrorCode(error, 'ENOENT')) throw error;
  return undefined;
}

/** An object store in a directory. `putIfMatch` is atomic only among callers that hold the directory's lock. */
export class FileSystemStore implements ObjectStore {
  readonly #rootDirectory: string;

  constructor(rootDirectory: string) {
    this.#rootDirectory = rootDirectory;
  }

  getUrl(key: string): string {
    return join(this.#rootDirectory, key);
  }

  async get(key: string) {
    const body = await readFile(this.getUrl(key)).catch(ignoreNotFound);
    if (!body) return undefined;
    return {
      body,
      get etag() {
        return computeShortHash(body.toString());
      },
    };
  }

  async openStream(key: string): Promise<Readable> {
    const file = await open(this.getUrl(key));
    return file.createReadStream();
  }

  async put(key: string, body: string | Uint8Array | Readable): Promise<void> {
    const path = this.getUrl(key);
    // The object is written here and then renamed, so that a listing never includes a partial object.
    const temporaryPath = this.getUrl(`${TEMPORARY_PREFIX}${randomUUID()}`);
    // The archive contains search queries and client data, so other users of the machine get no access.
    await Promise.all([path, temporaryPath].map((file) => mkdir(dirname(file), { recursive: true, mode: 0o700 })));
    try {
      // `flush` prevents a power failure from leaving an empty file at `path`.
      await writeFile(temporaryPath, body, { flush: true });
      await rename(temporaryPath, path);
    } catch (error) {
      await rm(temporaryPath, { force: true });
      throw error;
    }
  }

  async putIfMatch(key: string, body: string, etag: string | undefined): Promise<string> {
    const storedObject = await this.get(key);
    if (storedObject?.etag !== etag) throw new ConflictError(`The object ${key} was modified concurrently.`);
    await this.put(key, body);
    return computeShortHash(body);
  }

  async list(prefix: string, startAfter = '', limit = Infinity): Promise<string[]> {
    const directory = this.getUrl(prefix.slice(0, prefix.lastIndexOf('/') + 1));
    const entries = (await readdir(directory, { recursive: true, withFileTypes: true }).catch(ignoreNotFound)) ?? [];
    return entries
      .filter((entry) => entry.isFile() && !entry.name.startsWith('.'))
      .map((entry) => relative(this.#rootDirectory, join(entry.parentPath, entry.name)).replaceAll(sep, '/'))
      .filter((key) => key.startsWith(prefix) && key > startAfter)
      .toSorted()
      .slice(0, limit);
  }

  async listPrefixes(prefix: string): Promise<string[]> {
    const entries = (await readdir(this.getUrl(prefix), { withFileTypes: true }).catch(ignoreNotFound)) ?? [];
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => `${prefix}${name}/`);
  }

  async delete(keys: readonly string[]): Promise<void> {
    await Promise.all(keys.map((key) => rm(this.getUrl(key), { force: true })));
    // The name of an empty directory would still identify a purged site. `rmdir` fails on a non-empty one.
    const directories = keys
      .filter((key) => key.startsWith(ARCHIVE_PREFIX) || key.startsWith(COMPLETIONS_PREFIX))
      .map((key) => dirname(key));
    const parentDirectories = directories.map((directory) => dirname(directory));
    for (const directory of new Set([...directories, ...parentDirectories])) {
      await rmdir(this.getUrl(directory)).catch(() => undefined);
    }
  }

  /** Deletes the partial files of a killed process. The caller must hold the directory's lock. */
  async deleteTemporaryFiles(): Promise<void> {
    await rm(this.getUrl(TEMPORARY_PREFIX), { recursive: true, force: true });
  }
}
