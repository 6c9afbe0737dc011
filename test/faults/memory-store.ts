import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Readable } from 'node:stream';
import { ConflictError } from '../../lib/core/errors.ts';

/** An in-memory object store. With `writesFiles`, data files are also written under `directory`, where DuckDB reads them. */
export class MemoryStore {
  objects = new Map<string, { body: Buffer; etag: string }>();
  onPut = (_key: string, _body: Buffer) => {};
  #directory: string;
  #writesFiles: boolean;
  #putCount = 0;

  constructor(directory: string, { writesFiles }) {
    this.#writesFiles = writesFiles;
    this.#directory = directory;
  }

  clear() {
    this.objects.clear();
    if (this.#writesFiles) rmSync(this.getUrl('archive'), { recursive: true, force: true });
  }

  getUrl(key: string) {
    return `${this.#directory}/${key}`;
  }

  async get(key: string) {
    return this.objects.get(key);
  }

  async openStream(key: string) {
    return Readable.from([this.objects.get(key).body]);
  }

  async put(key: string, content) {
    const body = Buffer.from(content);
    this.onPut(key, body);
    this.replaceObject(key, body);
  }

  /** Bypasses `onPut`. Without `body`, the object is deleted. */
  replaceObject(key: string, body: Buffer | undefined) {
    this.#putCount++;
    if (body) this.objects.set(key, { body, etag: String(this.#putCount) });
    else this.objects.delete(key);
    if (!this.#writesFiles || !/^archive.*\.gz$/.test(key)) return;
    const path = this.getUrl(key);
    mkdirSync(dirname(path), { recursive: true });
    if (body) writeFileSync(path, body);
    else rmSync(path);
  }

  async putIfMatch(key: string, body: string, etag?: string) {
    if (this.objects.get(key)?.etag !== etag) throw new ConflictError(key);
    await this.put(key, body);
    return this.objects.get(key).etag;
  }

  async list(prefix: string, startAfter = '', limit = Infinity) {
    return [...this.objects.keys()]
      .filter((key) => key.startsWith(prefix) && key > startAfter)
      .toSorted()
      .slice(0, limit);
  }

  async listPrefixes(prefix: string) {
    const keys = await this.list(prefix);
    const prefixes = keys.map((key) => key.slice(0, key.indexOf('/', prefix.length) + 1));
    return [...new Set(prefixes)];
  }

  async delete(keys: string[]) {
    for (const key of keys) this.objects.delete(key);
  }
}
