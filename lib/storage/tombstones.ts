import * as z from 'zod';
import type { LogicalTimestamp, PropertyRef } from '../core/archive.ts';
import type { ObjectStore } from '../core/ports.ts';
import { defineCodec, readDocument, writeDocument } from './codec.ts';
import { buildTombstoneKey } from './keys.ts';

/** Written by a purge. Every delivery of the property with a timestamp up to `purgedThrough` is ignored. */
interface Tombstone {
  purgedThrough: LogicalTimestamp;
}

export const tombstoneCodec = defineCodec({
  format: 1,
  schema: z.object({ stamp: z.number() }),
  fromStored: (stored): Tombstone => ({ purgedThrough: stored.stamp }),
  toStored: (tombstone) => ({ stamp: tombstone.purgedThrough }),
});

/** Returns the timestamp of the property's last purge, or 0, which precedes every delivery, if it was never purged. */
export async function readPurgedThrough(store: ObjectStore, ref: PropertyRef): Promise<LogicalTimestamp> {
  const tombstone = await readDocument(store, buildTombstoneKey(ref), tombstoneCodec);
  return tombstone?.purgedThrough ?? 0;
}

/** Also true for a damaged tombstone, which a repeated purge replaces. */
export async function hasTombstone(store: ObjectStore, ref: PropertyRef): Promise<boolean> {
  return (await store.get(buildTombstoneKey(ref))) !== undefined;
}

export const writeTombstone = (store: ObjectStore, ref: PropertyRef, purgedThrough: LogicalTimestamp): Promise<void> =>
  writeDocument(store, buildTombstoneKey(ref), tombstoneCodec, { purgedThrough });
