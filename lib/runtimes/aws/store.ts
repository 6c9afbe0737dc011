import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  type ListObjectsV2CommandInput,
  paginateListObjectsV2,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { ConflictError, OperationError } from '../../core/errors.ts';
import type { ObjectStore } from '../../core/ports.ts';
import { getErrorMetadata } from './clients.ts';

const MAX_KEYS_PER_DELETE = 1000;

export class S3Store implements ObjectStore {
  readonly #client: S3Client;
  readonly #bucket: string;

  constructor(client: S3Client, bucket: string) {
    this.#client = client;
    this.#bucket = bucket;
  }

  getUrl(key: string): string {
    return `s3://${this.#bucket}/${key}`;
  }

  async get(key: string) {
    try {
      const { Body, ETag } = await this.#client.send(new GetObjectCommand(this.#buildObjectParams(key)));
      return { body: await buffer(Body as Readable), etag: ETag! };
    } catch (error) {
      if (getErrorMetadata(error).name === 'NoSuchKey') return undefined;
      throw error;
    }
  }

  async openStream(key: string): Promise<Readable> {
    const response = await this.#client.send(new GetObjectCommand(this.#buildObjectParams(key)));
    return response.Body as Readable;
  }

  async put(key: string, body: string | Uint8Array | Readable): Promise<void> {
    const params = { ...this.#buildObjectParams(key), Body: body };
    if (body instanceof Readable) await new Upload({ client: this.#client, params }).done();
    else await this.#client.send(new PutObjectCommand(params));
  }

  async putIfMatch(key: string, body: string, etag: string | undefined): Promise<string> {
    const condition = etag === undefined ? { IfNoneMatch: '*' } : { IfMatch: etag };
    try {
      const command = new PutObjectCommand({ ...this.#buildObjectParams(key), Body: body, ...condition });
      const response = await this.#client.send(command);
      return response.ETag!;
    } catch (error) {
      const { name, status, attemptCount } = getErrorMetadata(error);
      // S3 returns 412 for a failed precondition, 409 for a concurrent write, and NoSuchKey if the object was deleted.
      if (status !== 412 && status !== 409 && name !== 'NoSuchKey') throw error;
      // If a response is lost, the SDK's retry conflicts with its own first attempt, which succeeded.
      const storedObject = attemptCount > 1 ? await this.get(key) : undefined;
      if (storedObject?.body.toString() === body) return storedObject.etag;
      throw new ConflictError(`The object ${key} was modified concurrently.`);
    }
  }

  async list(prefix: string, startAfter?: string, limit = Infinity): Promise<string[]> {
    const keys: string[] = [];
    for await (const { Contents = [] } of this.#listPages({ Prefix: prefix, StartAfter: startAfter || undefined })) {
      // The S3 console represents a directory as an empty object whose key ends in a slash.
      keys.push(...Contents.map(({ Key }) => Key!).filter((key) => !key.endsWith('/')));
      if (keys.length >= limit) break;
    }
    return keys.slice(0, limit);
  }

  async listPrefixes(prefix: string): Promise<string[]> {
    const prefixes: string[] = [];
    for await (const { CommonPrefixes = [] } of this.#listPages({ Prefix: prefix, Delimiter: '/' })) {
      prefixes.push(...CommonPrefixes.map(({ Prefix }) => Prefix!));
    }
    return prefixes;
  }

  async delete(keys: readonly string[]): Promise<void> {
    for (let offset = 0; offset < keys.length; offset += MAX_KEYS_PER_DELETE) {
      const objects = keys.slice(offset, offset + MAX_KEYS_PER_DELETE).map((key) => ({ Key: key }));
      const command = new DeleteObjectsCommand({ Bucket: this.#bucket, Delete: { Objects: objects, Quiet: true } });
      // S3 reports the errors of individual keys in a successful response.
      const response = await this.#client.send(command);
      const keyError = response.Errors?.[0];
      if (keyError) {
        throw new OperationError(
          `Cannot delete ${this.getUrl(keyError.Key!)}: ${keyError.Message ?? keyError.Code}.`,
          'Check that your policy and the bucket policy allow s3:DeleteObject, then run again.',
        );
      }
    }
  }

  #buildObjectParams(key: string) {
    return { Bucket: this.#bucket, Key: key };
  }

  #listPages(input: Omit<ListObjectsV2CommandInput, 'Bucket'>) {
    return paginateListObjectsV2({ client: this.#client }, { Bucket: this.#bucket, ...input });
  }
}
