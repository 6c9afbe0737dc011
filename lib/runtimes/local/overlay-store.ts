import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { computeShortHash } from '../../core/archive.ts';
import { ConflictError } from '../../core/errors.ts';
import type { ObjectStore } from '../../core/ports.ts';

/** Keeps all writes in memory. Keys under `readThroughPrefixes` are also read from the unmodified `baseStore`. */
export class OverlayStore implements ObjectStore {
  readonly #baseStore: ObjectStore;
  readonly #readThroughPrefixes: readonly string[];
  readonly #objects = new Map<string, Buffer>();

  constructor(baseStore: ObjectStore, readThroughPrefixes: readonly string[]) {
    this.#baseStore = baseStore;
    this.#readThroughPrefixes = readThroughPrefixes;
  }

  getUrl(key: string): string {
    return this.#baseStore.getUrl(key);
  }

  async get(key: string) {
    const body = this.#objects.get(key);
    if (body) return { body, etag: computeShortHash(body.toString()) };
    return this.#isReadThrough(key) ? this.#baseStore.get(key) : undefined;
  }

  async openStream(key: string): Promise<Readable> {
    const body = this.#objects.get(key);
    return body ? Readable.from([body]) : this.#baseStore.openStream(key);
  }

  async put(key: string, body: string | Uint8Array | Readable): Promise<void> {
    this.#objects.set(key, body instanceof Readable ? await buffer(body) : Buffer.from(body));
  }

  async putIfMatch(key: string, body: string, etag: string | undefined): Promise<string> {
    const storedObject = await this.get(key);
    if (storedObject?.etag !== etag) throw new ConflictError(`The object ${key} was modified concurrently.`);
    await this.put(key, body);
    return computeShortHash(body);
  }

  async list(prefix: string, startAfter = '', limit = Infinity): Promise<string[]> {
    const overlayKeys = [...this.#objects.keys()].filter((key) => key.startsWith(prefix) && key > startAfter);
    const baseKeys = this.#isReadThrough(prefix) ? await this.#baseStore.list(prefix, startAfter) : [];
    return [...new Set([...overlayKeys, ...baseKeys])].toSorted().slice(0, limit);
  }

  listPrefixes(prefix: string): Promise<string[]> {
    return this.#baseStore.listPrefixes(prefix);
  }

  delete(keys: readonly string[]): Promise<void> {
    for (const key of keys) this.#objects.delete(key);
    return Promise.resolve();
  }

  #isReadThrough(key: string): boolean {
    return this.#readThroughPrefixes.some((prefix) => key.startsWith(prefix));
  }
}
