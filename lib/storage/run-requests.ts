// A run request is stored until the orchestrator has turned it into jobs.
import * as z from 'zod';
import type { ObjectStore } from '../core/ports.ts';
import type { RunRequest } from '../core/run.ts';
import { defineCodec, ignoreDamagedObject, readDocument, writeDocument } from './codec.ts';
import { type DocumentUpdater, updateDocuments } from './collections.ts';
import { buildRunRequestKey, RUN_REQUESTS_PREFIX } from './keys.ts';

export const storedRunRequestSchema = z.object({
  runId: z.string(),
  kind: z.enum(['sync', 'load', 'replay']),
  since: z.number(),
  scope: z.object({
    accountId: z.string().optional(),
    site: z.string().optional(),
    report: z.string().optional(),
    from: z.string().optional(),
    to: z.string().optional(),
    force: z.boolean().optional(),
    acceptRevisions: z.boolean().optional(),
    keepStored: z.boolean().optional(),
  }),
  accountIds: z.array(z.string()),
});

export const runRequestCodec = defineCodec({
  format: 1,
  schema: storedRunRequestSchema,
  fromStored: (stored): RunRequest => ({
    runId: stored.runId,
    kind: stored.kind,
    requestedAt: stored.since,
    filter: stored.scope,
    accountIds: stored.accountIds,
  }),
  toStored: (request) => ({
    runId: request.runId,
    kind: request.kind,
    since: request.requestedAt,
    scope: request.filter,
    accountIds: request.accountIds,
  }),
});

export const listRunRequestKeys = (store: ObjectStore): Promise<string[]> => store.list(RUN_REQUESTS_PREFIX);

export async function hasRunRequest(store: ObjectStore, runId: string): Promise<boolean> {
  const keys = await store.list(buildRunRequestKey(runId));
  return keys.length > 0;
}

/** Returns undefined if the request is missing or damaged. */
export const readRunRequest = (store: ObjectStore, key: string): Promise<RunRequest | undefined> =>
  readDocument(store, key, runRequestCodec).catch(ignoreDamagedObject);

export const writeRunRequest = (store: ObjectStore, request: RunRequest): Promise<void> =>
  writeDocument(store, buildRunRequestKey(request.runId), runRequestCodec, request);

export const updateRunRequests = (store: ObjectStore, update: DocumentUpdater<RunRequest>): Promise<void> =>
  updateDocuments(store, RUN_REQUESTS_PREFIX, runRequestCodec, update);
