import type { Readable } from 'node:stream';

/** Keys are `/`-separated. Writes are atomic. */
export interface ObjectStore {
  /** `etag` changes whenever the body does. */
  get(key: string): Promise<{ body: Buffer; etag: string } | undefined>;
  /** Throws if the object is missing. */
  openStream(key: string): Promise<Readable>;
  put(key: string, body: string | Uint8Array | Readable): Promise<void>;
  /** Returns the new etag. Throws ConflictError unless the object has `etag`, or is missing and `etag` is undefined. */
  putIfMatch(key: string, body: string, etag: string | undefined): Promise<string>;
  /** Returns, in sorted order, every key that starts with `prefix` and sorts after `startAfter`, up to `limit` keys. */
  list(prefix: string, startAfter?: string, limit?: number): Promise<string[]>;
  /** Returns the prefixes one level below `prefix`. The argument and the results end in `/`. */
  listPrefixes(prefix: string): Promise<string[]>;
  /** Ignores missing keys. */
  delete(keys: readonly string[]): Promise<void>;
  /** Returns the object's location for other programs: an `s3://` URL or an absolute path. */
  getUrl(key: string): string;
}

/** Delivers each message at least once, in any order. `delayMs` is clamped to the queue's maximum. */
export interface Queue<Message> {
  send(message: Message, delayMs?: number): Promise<void>;
}

/** A secret's location. The local runtime reads `file`, and AWS reads `secret`, a Secrets Manager name or ARN. */
export interface SecretRef {
  file?: string;
  secret?: string;
}

export interface Secrets {
  /** Returns the secret's text. Throws a CredentialsError that names the location if the secret is missing. */
  read(ref: SecretRef): Promise<string>;
  /** Returns the location that `read` uses, for error messages. */
  describe(ref: SecretRef): string;
}

export interface Clock {
  now(): number;
  /** Resolves early, without an error, when `signal` aborts. */
  sleep(durationMs: number, signal?: AbortSignal): Promise<void>;
}

export type Fetch = typeof fetch;
