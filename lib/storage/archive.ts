// Operations on the archive's objects, which are delivery documents and their data files.
import type { PropertyRef, Version } from '../core/archive.ts';
import { mapConcurrently } from '../core/concurrency.ts';
import type { ObjectStore } from '../core/ports.ts';
import { listPropertyPrefixes, readPropertyRef } from './deliveries.ts';
import {
  buildDataFilesPrefix,
  buildDeliveryKey,
  buildPropertyIndexKey,
  buildPropertyPrefix,
  toWithheldKey,
} from './keys.ts';

/** Returns the properties and accounts that have an intact delivery, except `excludedRefs`, which are not read. */
export async function listArchivedProperties(
  store: ObjectStore,
  excludedRefs: readonly PropertyRef[] = [],
): Promise<PropertyRef[]> {
  const excludedPrefixes = new Set(excludedRefs.map(buildPropertyPrefix));
  const prefixes = (await listPropertyPrefixes(store)).filter((prefix) => !excludedPrefixes.has(prefix));
  const refs = await mapConcurrently(prefixes, (prefix) => readPropertyRef(store, prefix));
  return refs.filter((ref) => ref !== undefined);
}

export const listPropertyObjectKeys = (store: ObjectStore, ref: PropertyRef): Promise<string[]> =>
  store.list(buildPropertyPrefix(ref));

/** Includes files that no delivery lists, which a crash can leave. */
export const listDataFileKeys = (store: ObjectStore, ref: PropertyRef, table: string): Promise<string[]> =>
  store.list(buildDataFilesPrefix(ref, table));

/** Deletes the document first, so that an interruption cannot leave a delivery without its files. */
export async function deleteDelivery(
  store: ObjectStore,
  ref: PropertyRef,
  version: Version,
  dataFileKeys: readonly string[],
): Promise<void> {
  await store.delete([buildDeliveryKey(ref, version)]);
  await store.delete(dataFileKeys);
}

/** Deletes the property's deliveries, data files, withheld reads and index. */
export async function deletePropertyData(store: ObjectStore, ref: PropertyRef): Promise<void> {
  const archiveKeys = await listPropertyObjectKeys(store, ref);
  const withheldKeys = await store.list(toWithheldKey(buildPropertyPrefix(ref)));
  await store.delete([...withheldKeys, ...archiveKeys, buildPropertyIndexKey(ref)]);
}
