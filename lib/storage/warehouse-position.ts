import * as z from 'zod';
import type { ObjectStore } from '../core/ports.ts';
import { defineIdentityCodec, ignoreDamagedObject } from './codec.ts';
import { WAREHOUSE_POSITION_KEY } from './keys.ts';

/** A summary of `sync_slices` after the last load. Loads never decrease either of its measures. */
export interface WarehousePosition {
  /** The result of `LoadSession.migrate`. */
  migrationId: string;
  /** The number of times that the warehouse was found in an earlier state, as after the restore of a backup. */
  rollbackCount: number;
  sliceCount: number;
  /** The greatest `loaded_at`, in epoch milliseconds. */
  lastLoadedAt: number;
}

const warehousePositionCodec = defineIdentityCodec<WarehousePosition>(
  1,
  z.object({ migrationId: z.string(), rollbackCount: z.number(), sliceCount: z.number(), lastLoadedAt: z.number() }),
);

/** A rollback changes the id, so it invalidates every record of what is loaded, just as a new warehouse does. */
export const getWarehouseId = ({ migrationId, rollbackCount }: WarehousePosition): string =>
  rollbackCount === 0 ? migrationId : `${migrationId}/${rollbackCount}`;

/** `position` is undefined if the object is missing or damaged. */
export async function readWarehousePosition(
  store: ObjectStore,
): Promise<{ position?: WarehousePosition; etag?: string }> {
  const object = await store.get(WAREHOUSE_POSITION_KEY);
  if (!object) return {};
  const url = store.getUrl(WAREHOUSE_POSITION_KEY);
  const position = await Promise.try(() => warehousePositionCodec.decode(object.body, url)).catch(ignoreDamagedObject);
  return { position, etag: object.etag };
}

/** Throws ConflictError unless the stored object has `etag`. */
export async function writeWarehousePosition(
  store: ObjectStore,
  position: WarehousePosition,
  etag: string | undefined,
): Promise<void> {
  await store.putIfMatch(WAREHOUSE_POSITION_KEY, warehousePositionCodec.encode(position), etag);
}
