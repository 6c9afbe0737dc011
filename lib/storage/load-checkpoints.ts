import * as z from 'zod';
import type { PropertyRef, StreamRef, Version } from '../core/archive.ts';
import type { Failure } from '../core/errors.ts';
import type { ObjectStore } from '../core/ports.ts';
import { defineCodec, writeDocument } from './codec.ts';
import { readIntactDocuments } from './collections.ts';
import { createTimestampedKey, LOAD_CHECKPOINTS_PREFIX } from './keys.ts';
import { failureSchema, propertyRefSchema } from './shared-schemas.ts';

/** A delivery that cannot be loaded. Its days are fetched again. */
export interface QuarantinedDelivery {
  key: string;
  failure: Failure;
  /** Absent if the delivery document itself is damaged. */
  delivery?: PropertyRef & StreamRef & { version: Version };
}

/** The deliveries that one warehouse has processed. A load request skips them, and is deleted with its checkpoints. */
export interface LoadCheckpoint {
  warehouseId: string;
  /** The key of the load request that was executing, if any. */
  requestKey?: string;
  loadedKeys: string[];
  quarantined: QuarantinedDelivery[];
}

export const quarantinedDeliverySchema = z.object({
  key: z.string(),
  failure: failureSchema,
  delivery: propertyRefSchema.extend({ table: z.string(), variant: z.string(), version: z.string() }).optional(),
}) satisfies z.ZodType<QuarantinedDelivery>;

export const loadCheckpointCodec = defineCodec({
  format: 1,
  schema: z.object({
    warehouse: z.string(),
    order: z.string().optional(),
    loaded: z.array(z.string()),
    parked: z.array(quarantinedDeliverySchema),
  }),
  fromStored: (stored): LoadCheckpoint => ({
    warehouseId: stored.warehouse,
    requestKey: stored.order,
    loadedKeys: stored.loaded,
    quarantined: stored.parked,
  }),
  toStored: (checkpoint) => ({
    warehouse: checkpoint.warehouseId,
    order: checkpoint.requestKey,
    loaded: checkpoint.loadedKeys,
    parked: checkpoint.quarantined,
  }),
});

export const writeLoadCheckpoint = (store: ObjectStore, checkpoint: LoadCheckpoint, now: number): Promise<void> =>
  writeDocument(store, createTimestampedKey(LOAD_CHECKPOINTS_PREFIX, now), loadCheckpointCodec, checkpoint);

/** Oldest first. */
export const listLoadCheckpointKeys = (store: ObjectStore): Promise<string[]> => store.list(LOAD_CHECKPOINTS_PREFIX);

/** Skips damaged checkpoints, which is safe because loading a delivery twice has no effect. */
export async function readLoadCheckpoints(store: ObjectStore): Promise<LoadCheckpoint[]> {
  return readIntactDocuments(store, await listLoadCheckpointKeys(store), loadCheckpointCodec);
}
