// A stored document is a JSON object with a `format` number. Its codec maps the stored field names, which are fixed for
// a format, to the in-memory type, which can be renamed freely.
import type * as z from 'zod';
import { OperationError } from '../core/errors.ts';
import type { ObjectStore } from '../core/ports.ts';

/** A stored object is not valid JSON, or does not match its schema. */
export class DamagedObjectError extends OperationError {
  override readonly code = 'DamagedObjectError';

  constructor(url: string, reason: string) {
    super(`${url} is damaged: ${reason}.`, 'Restore it from a backup or delete it, then run again.');
  }
}

export interface DocumentCodec<Document> {
  encode(document: Document): string;
  /**
   * `url` identifies the object in error messages.
   * @throws DamagedObjectError if `body` is not JSON or has the wrong shape.
   * @throws OperationError if `body` has a later format. That is not damage, so the object must not be overwritten.
   */
  decode(body: Buffer, url: string): Document;
}

interface CodecDefinition<Document, Stored extends object> {
  /** Increment it when the stored shape changes incompatibly, and make `schema` accept the earlier shapes too. */
  format: number;
  /** The stored fields, without `format`. */
  schema: z.ZodType<Stored>;
  fromStored: (stored: Stored) => Document;
  toStored: (document: Document) => NoInfer<Stored>;
}

function parseJson(body: Buffer, url: string): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new DamagedObjectError(url, 'it is not valid JSON');
  }
}

function getFormat(json: unknown): unknown {
  return typeof json === 'object' && json !== null && 'format' in json ? json.format : undefined;
}

/** Only `decode` validates: the compiler checks what `encode` writes. */
export function defineCodec<Document, Stored extends object>(
  definition: CodecDefinition<Document, Stored>,
): DocumentCodec<Document> {
  const { format, schema, fromStored, toStored } = definition;
  return {
    encode: (document) => JSON.stringify({ format, ...toStored(document) }),
    decode(body, url) {
      const json = parseJson(body, url);
      const storedFormat = getFormat(json);
      if (typeof storedFormat !== 'number') throw new DamagedObjectError(url, 'it has no "format" number');
      if (storedFormat > format) {
        throw new OperationError(
          `${url} has format ${storedFormat}, from a newer searchlode; this one reads format ${format}.`,
          'Upgrade searchlode.',
        );
      }
      const result = schema.safeParse(json);
      if (result.success) return fromStored(result.data);
      const fieldPath = result.error.issues[0]?.path.join('.');
      throw new DamagedObjectError(url, fieldPath ? `"${fieldPath}" is missing or invalid` : 'its shape is invalid');
    },
  };
}

/** Defines the codec of a document whose stored fields have the same names as its in-memory fields. */
export function defineIdentityCodec<Document extends object>(
  format: number,
  schema: z.ZodType<Document>,
): DocumentCodec<Document> {
  return defineCodec({ format, schema, fromStored: (stored) => stored, toStored: (document) => document });
}

/** Returns undefined if `key` does not exist. Throws the errors of `DocumentCodec.decode`. */
export async function readDocument<Document>(
  store: ObjectStore,
  key: string,
  codec: DocumentCodec<Document>,
): Promise<Document | undefined> {
  const object = await store.get(key);
  return object && codec.decode(object.body, store.getUrl(key));
}

export function writeDocument<Document>(
  store: Pick<ObjectStore, 'put'>,
  key: string,
  codec: DocumentCodec<Document>,
  document: NoInfer<Document>,
): Promise<void> {
  return store.put(key, codec.encode(document));
}

/** A `catch` handler that treats a damaged object as a missing one. */
export function ignoreDamagedObject(error: unknown): undefined {
  if (!(error instanceof DamagedObjectError)) throw error;
  return undefined;
}
