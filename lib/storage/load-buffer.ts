// Delivery keys that the loader has received and postponed, so that it can load them in one batch.
import * as z from 'zod';
import type { ObjectStore } from '../core/ports.ts';
import { defineCodec, writeDocument } from './codec.ts';
import { readIntactDocuments } from './collections.ts';
import { createTimestampedKey, LOAD_BUFFER_PREFIX, parseKeyTime } from './keys.ts';

export interface LoadBufferEntry {
  key: string;
  createdAt: number;
}

export const loadBufferCodec = defineCodec({
  format: 1,
  schema: z.object({ keys: z.array(z.string()) }),
  fromStored: (stored) => stored.keys,
  toStored: (deliveryKeys) => ({ keys: deliveryKeys }),
});

/** Oldest first. */
export async function listLoadBuffer(store: ObjectStore): Promise<LoadBufferEntry[]> {
  const keys = await store.list(LOAD_BUFFER_PREFIX);
  return keys.map((key) => ({ key, createdAt: parseKeyTime(LOAD_BUFFER_PREFIX, key) }));
}

export const appendToLoadBuffer = (store: ObjectStore, deliveryKeys: string[], now: number): Promise<void> =>
  writeDocument(store, createTimestampedKey(LOAD_BUFFER_PREFIX, now), loadBufferCodec, deliveryKeys);

/** Returns the delivery keys in `entries`. Damaged entries are skipped, since the run's last load request covers them. */
export async function readLoadBuffer(store: ObjectStore, entries: readonly LoadBufferEntry[]): Promise<string[]> {
  const entryKeys = entries.map(({ key }) => key);
  const deliveryKeysByEntry = await readIntactDocuments(store, entryKeys, loadBufferCodec);
  return deliveryKeysByEntry.flat();
}

export const deleteFromLoadBuffer = (store: ObjectStore, entries: readonly LoadBufferEntry[]): Promise<void> =>
  store.delete(entries.map(({ key }) => key));
