// What is currently wrong with each account, and what each channel (a webhook or the alerts topic) has been told.
import * as z from 'zod';
import type { ObjectStore } from '../core/ports.ts';
import { defineIdentityCodec, ignoreDamagedObject, readDocument, writeDocument } from './codec.ts';
import { type DocumentUpdater, updateDocuments } from './collections.ts';
import { ACCOUNT_ALERTS_PREFIX, CHANNEL_STATES_PREFIX, FAILED_RUNS_PREFIX } from './keys.ts';
import { failureSchema } from './shared-schemas.ts';

const causesSchema = z.array(z.object({ value: z.string(), click_change: z.number() }));

/** A row of the `alerts` analysis, without `account_ids`. */
const alertSchema = z.object({
  site_url: z.string(),
  kind: z.enum(['drop', 'stopped']),
  started_on: z.string(),
  detected_on: z.string(),
  expected_clicks: z.number(),
  clicks: z.number(),
  relative_change: z.number(),
  pages: causesSchema,
  queries: causesSchema,
});

const accountAlertsSchema = z.object({
  accountId: z.string(),
  checkedAt: z.number(),
  alerts: z.array(alertSchema),
  /** How each site's latest alert ended. An acknowledged alert, or one of a removed site, has no entry. */
  endedAlerts: z.array(z.object({ siteUrl: z.string(), type: z.enum(['alert_recovered', 'alert_expired']) })),
});

const failedRunSchema = z.object({
  accountId: z.string(),
  runId: z.string(),
  status: z.enum(['partial', 'failed']),
  failures: z.array(failureSchema),
  /** A hash of the run's filter. Absent if a run of the whole account has failed. */
  filterHash: z.string().optional(),
});

/** Webhooks receive these, so the field names are public as well as stored. */
const notificationSchema = z.union([
  alertSchema.extend({ type: z.enum(['alert', 'alert_recovered', 'alert_expired']), account_ids: z.array(z.string()) }),
  z.object({
    type: z.enum(['run_failed', 'run_recovered']),
    account_ids: z.array(z.string()),
    run_id: z.string(),
    status: z.enum(['partial', 'failed']),
    failure_count: z.number(),
    failures: z.array(failureSchema),
  }),
]);

const channelStateSchema = z.object({
  /** The problems that were announced and have not ended. A problem is announced again if it gains a cause. */
  openProblems: z.array(z.object({ notification: notificationSchema, causeHashes: z.array(z.string()) })),
  /** The notifications that have yet to be sent, oldest first. */
  outbox: z.array(notificationSchema),
  /** Until this time, another process is sending. */
  leaseExpiresAt: z.number().optional(),
});

export type Alert = z.output<typeof alertSchema>;
export type AccountAlerts = z.output<typeof accountAlertsSchema>;
export type FailedRun = z.output<typeof failedRunSchema>;
export type Notification = z.output<typeof notificationSchema>;
export type ChannelState = z.output<typeof channelStateSchema>;

function defineRepository<Document extends object>(prefix: string, schema: z.ZodType<Document>) {
  const codec = defineIdentityCodec(1, schema);
  const buildKey = (id: string) => `${prefix}${id}.json`;
  return {
    read: (store: ObjectStore, id: string) => readDocument(store, buildKey(id), codec).catch(ignoreDamagedObject),
    write: (store: ObjectStore, id: string, document: Document) => writeDocument(store, buildKey(id), codec, document),
    delete: (store: ObjectStore, id: string) => store.delete([buildKey(id)]),
    updateAll: (store: ObjectStore, update: DocumentUpdater<Document>) => updateDocuments(store, prefix, codec, update),

    /** A damaged document has an `etag` and no `document`. */
    async readVersioned(store: ObjectStore, id: string): Promise<{ document?: Document; etag?: string }> {
      const object = await store.get(buildKey(id));
      try {
        return { document: object && codec.decode(object.body, store.getUrl(buildKey(id))), etag: object?.etag };
      } catch (error) {
        return { document: ignoreDamagedObject(error), etag: object?.etag };
      }
    },
    writeIfMatch: (store: ObjectStore, id: string, document: Document, etag: string | undefined) =>
      store.putIfMatch(buildKey(id), codec.encode(document), etag),
  };
}

/** By account id. The loader writes them. */
export const accountAlertsRepository = defineRepository(ACCOUNT_ALERTS_PREFIX, accountAlertsSchema);
/** By account id. The orchestrator writes them. */
export const failedRunRepository = defineRepository(FAILED_RUNS_PREFIX, failedRunSchema);
/** By channel id. */
export const channelStateRepository = defineRepository(CHANNEL_STATES_PREFIX, channelStateSchema);
