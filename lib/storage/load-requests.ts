// The orchestrator writes a load request, and the loader writes its result beside it.
import * as z from 'zod';
import type { Failure } from '../core/errors.ts';
import type { ObjectStore } from '../core/ports.ts';
import type { ExportResult } from '../core/run.ts';
import { defineCodec, readDocument, writeDocument } from './codec.ts';
import {
  buildLoadResultKey,
  createTimestampedKey,
  LOAD_REQUESTS_PREFIX,
  LOADS_PREFIX,
  REJECTED_PASSWORD_KEY,
} from './keys.ts';
import { type QuarantinedDelivery, quarantinedDeliverySchema } from './load-checkpoints.ts';
import { failureSchema } from './shared-schemas.ts';

export interface LoadRequest {
  deliveryKeys: string[];
  /** The warehouse that contains all other deliveries. A warehouse with a different id receives the whole archive. */
  warehouseId: string | undefined;
  /** Whether to load the whole archive, including slices that are already loaded. */
  isReplay: boolean;
  /** The accounts whose exports run after the load. */
  exportAccountIds: string[];
}

/** At least one of the requested deliveries is neither loaded nor quarantined. */
export interface LoadFailure {
  error: Failure;
  /** This field and the next two are present if the session opened, and only individual tables failed. */
  otherErrors?: Failure[];
  quarantined?: QuarantinedDelivery[];
  exports?: ExportResult[];
}

interface LoadSuccess {
  warehouseId: string;
  /** A view or grant could not be created. The tables are loaded. */
  migrationError?: Failure;
  quarantined: QuarantinedDelivery[];
  exports: ExportResult[];
}

export type LoadResult = LoadFailure | LoadSuccess;

export const loadRequestCodec = defineCodec({
  format: 1,
  schema: z.object({
    keys: z.array(z.string()),
    warehouse: z.string().optional(),
    replay: z.boolean(),
    exports: z.array(z.string()),
  }),
  fromStored: (stored): LoadRequest => ({
    deliveryKeys: stored.keys,
    warehouseId: stored.warehouse,
    isReplay: stored.replay,
    exportAccountIds: stored.exports,
  }),
  toStored: (request) => ({
    keys: request.deliveryKeys,
    warehouse: request.warehouseId,
    replay: request.isReplay,
    exports: request.exportAccountIds,
  }),
});

const exportResultSchema = z.object({
  accountId: z.string().optional(),
  url: z.string().optional(),
  failure: failureSchema.optional(),
});

export const loadResultCodec = defineCodec({
  format: 1,
  schema: z.union([
    z.object({
      error: failureSchema,
      otherErrors: z.array(failureSchema).optional(),
      quarantined: z.array(quarantinedDeliverySchema).optional(),
      exports: z.array(exportResultSchema).optional(),
    }),
    z.object({
      warehouse: z.string(),
      flaw: failureSchema.optional(),
      parked: z.array(quarantinedDeliverySchema),
      exports: z.array(exportResultSchema),
    }),
  ]),
  fromStored(stored): LoadResult {
    if ('error' in stored) return stored;
    return {
      warehouseId: stored.warehouse,
      migrationError: stored.flaw,
      quarantined: stored.parked,
      exports: stored.exports,
    };
  },
  toStored(result) {
    if ('error' in result) return result;
    const { warehouseId, migrationError, quarantined, exports } = result;
    return { warehouse: warehouseId, flaw: migrationError, parked: quarantined, exports };
  },
});

/** Returns the key of the new request. */
export async function createLoadRequest(store: ObjectStore, request: LoadRequest, now: number): Promise<string> {
  const key = createTimestampedKey(LOAD_REQUESTS_PREFIX, now);
  await writeDocument(store, key, loadRequestCodec, request);
  return key;
}

export const readLoadRequest = (store: ObjectStore, requestKey: string): Promise<LoadRequest | undefined> =>
  readDocument(store, requestKey, loadRequestCodec);

/** Lists the keys of all load requests and their results. */
export const listLoadRequestKeys = (store: ObjectStore): Promise<string[]> => store.list(LOAD_REQUESTS_PREFIX);

export const readLoadResult = (store: ObjectStore, requestKey: string): Promise<LoadResult | undefined> =>
  readDocument(store, buildLoadResultKey(requestKey), loadResultCodec);

export async function hasLoadResult(store: ObjectStore, requestKey: string): Promise<boolean> {
  return (await store.get(buildLoadResultKey(requestKey))) !== undefined;
}

export const writeLoadResult = (store: ObjectStore, requestKey: string, result: LoadResult): Promise<void> =>
  writeDocument(store, buildLoadResultKey(requestKey), loadResultCodec, result);

export const deleteLoadResult = (store: ObjectStore, requestKey: string): Promise<void> =>
  store.delete([buildLoadResultKey(requestKey)]);

/** Deletes every load request, result, checkpoint, buffer entry and COPY manifest. */
export async function deleteAllLoadObjects(store: ObjectStore): Promise<void> {
  const keys = await store.list(LOADS_PREFIX);
  await store.delete(keys.filter((key) => key !== REJECTED_PASSWORD_KEY));
}
