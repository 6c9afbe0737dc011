import * as z from 'zod';
import { type Delivery, type LogicalTimestamp, ORIGINS, type PropertyRef } from '../core/archive.ts';
import { mapConcurrently } from '../core/concurrency.ts';
import type { ObjectStore } from '../core/ports.ts';
import { defineCodec, ignoreDamagedObject, readDocument, writeDocument } from './codec.ts';
import { ARCHIVE_PREFIX, buildDeliveriesPrefix, buildDeliveryKey, toDeliveriesPrefix, toWithheldKey } from './keys.ts';
import { fromStoredSlice, getDefaultOrigin, storedSliceSchema, toStoredSlice } from './shared-schemas.ts';

export const deliveryCodec = defineCodec({
  format: 1,
  schema: z.object({
    source: z.string(),
    property: z.string(),
    table: z.string(),
    variant: z.string(),
    version: z.string(),
    origin: z.enum(ORIGINS).optional(),
    fetchedAt: z.string(),
    files: z.array(z.string()),
    checksums: z.array(z.string()).optional(),
    slices: z.array(storedSliceSchema),
    cleaned: z.number(),
  }),
  fromStored: (stored): Delivery => ({
    ...stored,
    origin: stored.origin ?? getDefaultOrigin(stored.version),
    slices: stored.slices.map(fromStoredSlice),
  }),
  toStored: (delivery) => ({ ...delivery, slices: delivery.slices.map(toStoredSlice) }),
});

export const readDelivery = (store: ObjectStore, key: string): Promise<Delivery | undefined> =>
  readDocument(store, key, deliveryCodec);

/** Commits `delivery` to the archive. Its data files must already be stored. */
export const writeDelivery = (store: Pick<ObjectStore, 'put'>, delivery: Delivery): Promise<void> =>
  writeDocument(store, buildDeliveryKey(delivery, delivery.version), deliveryCodec, delivery);

/** Stores the document of a read that must not be loaded, where no listing of deliveries finds it. */
export const writeWithheldRead = (store: Pick<ObjectStore, 'put'>, read: Delivery): Promise<void> =>
  writeDocument(store, toWithheldKey(buildDeliveryKey(read, read.version)), deliveryCodec, read);

/** Lists a property's delivery keys in dispatch order, starting at `fromTimestamp` if it is given. */
export function listDeliveryKeys(
  store: ObjectStore,
  ref: PropertyRef,
  fromTimestamp?: LogicalTimestamp,
): Promise<string[]> {
  const startAfter = fromTimestamp === undefined ? undefined : buildDeliveriesPrefix(ref, fromTimestamp);
  return store.list(buildDeliveriesPrefix(ref), startAfter);
}

/** Lists the archive prefix of every property and account, in sorted order. */
export async function listPropertyPrefixes(store: ObjectStore): Promise<string[]> {
  const prefixes = await store.listPrefixes(ARCHIVE_PREFIX);
  return prefixes.toSorted();
}

export async function listAllDeliveryKeys(store: ObjectStore): Promise<string[]> {
  const prefixes = await listPropertyPrefixes(store);
  const keysByProperty = await mapConcurrently(prefixes, (prefix) => store.list(toDeliveriesPrefix(prefix)));
  return keysByProperty.flat();
}

/** A slug cannot be converted back to its property, so this reads the first intact delivery under `propertyPrefix`. */
export async function readPropertyRef(store: ObjectStore, propertyPrefix: string): Promise<PropertyRef | undefined> {
  for (const key of await store.list(toDeliveriesPrefix(propertyPrefix))) {
    const delivery = await readDelivery(store, key).catch(ignoreDamagedObject);
    if (delivery) return { source: delivery.source, property: delivery.property };
  }
  return undefined;
}
