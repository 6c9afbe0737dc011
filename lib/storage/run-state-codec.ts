import * as z from 'zod';
import {
  getJobId,
  type Job,
  type JobPhase,
  type PendingLoadRequest,
  type PropertyJob,
  type QuotaState,
  type RetryState,
  type RunState,
} from '../core/run-state.ts';
import type { Progress } from '../core/run.ts';
import { defineCodec } from './codec.ts';
import { propertySchema } from './discovery-results.ts';
import { mapValues } from './map-values.ts';
import { storedRunRequestSchema } from './run-requests.ts';
import { failureSchema } from './shared-schemas.ts';

const totalsShape = { requests: z.number(), slices: z.number(), rows: z.number(), cleaned: z.number() };

const retryStateSchema = z.object({ count: z.number(), at: z.number() });
type StoredRetryState = z.infer<typeof retryStateSchema>;

const fromStoredRetryState = (stored: StoredRetryState): RetryState => ({
  failureCount: stored.count,
  lastFailureAt: stored.at,
});

const toStoredRetryState = (state: RetryState): StoredRetryState => ({
  count: state.failureCount,
  at: state.lastFailureAt,
});

const propertyJobSchema = z.object({
  source: z.string(),
  property: propertySchema,
  identity: z.string(),
  strikes: z.record(z.string(), retryStateSchema),
  outcome: z.enum(['ok', 'failed', 'skipped']).optional(),
});
type StoredPropertyJob = z.infer<typeof propertyJobSchema>;

function fromStoredPropertyJob(stored: StoredPropertyJob): PropertyJob {
  const { source, property, identity, outcome } = stored;
  return { source, property, identity, outcome, retryStates: mapValues(stored.strikes, fromStoredRetryState) };
}

function toStoredPropertyJob({ source, property, identity, outcome, retryStates }: PropertyJob): StoredPropertyJob {
  return { source, property, identity, outcome, strikes: mapValues(retryStates, toStoredRetryState) };
}

const jobSchema = storedRunRequestSchema.omit({ accountIds: true }).extend({
  ...totalsShape,
  accountId: z.string(),
  unlisted: z.record(z.string(), retryStateSchema),
  units: z.array(propertyJobSchema),
  siteFound: z.boolean().optional(),
  cursor: z.string().optional(),
  files: z.array(z.string()),
  deliveries: z.array(z.string()),
  exports: z.array(z.string()),
  failures: z.array(failureSchema),
  notices: z.array(failureSchema),
  readyAt: z.number().optional(),
  stage: z.literal('loaded').optional(),
});
type StoredJob = z.infer<typeof jobSchema>;

/** Format 1 has no field for the phase. `loadingJobIds` are the jobs of the pending load request. */
function deriveJobPhase(stored: StoredJob, loadingJobIds: readonly string[]): JobPhase {
  if (stored.stage === 'loaded') return 'recordingRun';
  if (stored.readyAt) return loadingJobIds.includes(getJobId(stored)) ? 'loading' : 'awaitingLoad';
  return Object.keys(stored.unlisted).length > 0 ? 'discovering' : 'extracting';
}

const pickUnmappedJobFields = (job: Job | StoredJob) => ({
  runId: job.runId,
  kind: job.kind,
  accountId: job.accountId,
  siteFound: job.siteFound,
  cursor: job.cursor,
  files: job.files,
  deliveries: job.deliveries,
  exports: job.exports,
  failures: job.failures,
  notices: job.notices,
  requests: job.requests,
  slices: job.slices,
  rows: job.rows,
  cleaned: job.cleaned,
});

const fromStoredJob = (stored: StoredJob, loadingJobIds: readonly string[]): Job => ({
  ...pickUnmappedJobFields(stored),
  phase: deriveJobPhase(stored, loadingJobIds),
  requestedAt: stored.since,
  filter: stored.scope,
  pendingDiscoveries: mapValues(stored.unlisted, fromStoredRetryState),
  propertyJobs: stored.units.map(fromStoredPropertyJob),
  extractedAt: stored.readyAt,
});

const toStoredJob = (job: Job): StoredJob => ({
  ...pickUnmappedJobFields(job),
  since: job.requestedAt,
  scope: job.filter,
  unlisted: mapValues(job.pendingDiscoveries, toStoredRetryState),
  units: job.propertyJobs.map(toStoredPropertyJob),
  readyAt: job.extractedAt,
  stage: job.phase === 'recordingRun' ? 'loaded' : undefined,
});

const quotaStateSchema = z.object({
  used: z.array(z.tuple([z.number(), z.number()])),
  refusal: z.object({ at: z.number(), until: z.number(), count: z.number() }).optional(),
  learnt: z.object({ at: z.number(), perSecond: z.number(), perMinute: z.number() }).optional(),
  rateEstimate: z.object({ perSecond: z.number(), acceptedCount: z.number(), isUnconfirmed: z.boolean() }).optional(),
});
type StoredQuotaState = z.infer<typeof quotaStateSchema>;

const fromStoredQuotaState = (stored: StoredQuotaState): QuotaState => ({
  requestWindow: stored.used,
  rateEstimate: stored.rateEstimate,
  lastThrottle: stored.refusal && {
    throttledAt: stored.refusal.at,
    pausedUntil: stored.refusal.until,
    consecutiveCount: stored.refusal.count,
  },
  adaptiveLimits: stored.learnt && {
    effectiveAt: stored.learnt.at,
    perSecond: stored.learnt.perSecond,
    perMinute: stored.learnt.perMinute,
  },
});

const toStoredQuotaState = ({
  requestWindow,
  lastThrottle,
  adaptiveLimits,
  rateEstimate,
}: QuotaState): StoredQuotaState => ({
  used: requestWindow,
  rateEstimate,
  refusal: lastThrottle && {
    at: lastThrottle.throttledAt,
    until: lastThrottle.pausedUntil,
    count: lastThrottle.consecutiveCount,
  },
  learnt: adaptiveLimits && {
    at: adaptiveLimits.effectiveAt,
    perSecond: adaptiveLimits.perSecond,
    perMinute: adaptiveLimits.perMinute,
  },
});

const pendingLoadSchema = z.object({
  key: z.string(),
  jobs: z.array(z.string()),
  count: z.number(),
  sendAt: z.number(),
  failures: z.number(),
  sentAfter: z.string().optional(),
});
type StoredPendingLoad = z.infer<typeof pendingLoadSchema>;

const fromStoredPendingLoad = (stored: StoredPendingLoad): PendingLoadRequest => ({
  key: stored.key,
  jobIds: stored.jobs,
  deliveryCount: stored.count,
  resendAt: stored.sendAt,
  failureCount: stored.failures,
  checkpointKeyAtSend: stored.sentAfter,
});

const toStoredPendingLoad = (pendingLoad: PendingLoadRequest): StoredPendingLoad => ({
  key: pendingLoad.key,
  jobs: pendingLoad.jobIds,
  count: pendingLoad.deliveryCount,
  sendAt: pendingLoad.resendAt,
  failures: pendingLoad.failureCount,
  sentAfter: pendingLoad.checkpointKeyAtSend,
});

const progressSchema = z.object({
  ...totalsShape,
  properties: z.number(),
  propertiesDone: z.number(),
  running: z.number(),
  loading: z.boolean(),
  waits: z.array(z.object({ label: z.string(), until: z.number() })),
});
type StoredProgress = z.infer<typeof progressSchema>;

const fromStoredProgress = ({ waits: quotaPauses, ...counters }: StoredProgress): Progress => ({
  ...counters,
  quotaPauses,
});

const toStoredProgress = ({ quotaPauses, ...counters }: Progress): StoredProgress => ({
  ...counters,
  waits: quotaPauses,
});

export const runStateCodec = defineCodec({
  format: 1,
  schema: z.object({
    lease: z.object({ owner: z.string(), until: z.number() }).optional(),
    lastStamp: z.number(),
    jobs: z.array(jobSchema),
    quotas: z.record(z.string(), quotaStateSchema),
    warehouse: z.string().optional(),
    unloaded: z.array(z.string()),
    grown: z.boolean().optional(),
    order: pendingLoadSchema.optional(),
    ringAt: z.number().optional(),
    progress: progressSchema.optional(),
  }),
  fromStored: (stored): RunState => ({
    lease: stored.lease,
    lastTimestamp: stored.lastStamp,
    jobs: stored.jobs.map((job) => fromStoredJob(job, stored.order?.jobs ?? [])),
    quotas: mapValues(stored.quotas, fromStoredQuotaState),
    warehouseId: stored.warehouse,
    pendingDeliveryKeys: stored.unloaded,
    hasNewDeliveries: stored.grown,
    pendingLoad: stored.order && fromStoredPendingLoad(stored.order),
    nextTriggerAt: stored.ringAt,
    progress: stored.progress && fromStoredProgress(stored.progress),
  }),
  toStored: (state) => ({
    lease: state.lease,
    lastStamp: state.lastTimestamp,
    jobs: state.jobs.map(toStoredJob),
    quotas: mapValues(state.quotas, toStoredQuotaState),
    warehouse: state.warehouseId,
    unloaded: state.pendingDeliveryKeys,
    grown: state.hasNewDeliveries,
    order: state.pendingLoad && toStoredPendingLoad(state.pendingLoad),
    ringAt: state.nextTriggerAt,
    progress: state.progress && toStoredProgress(state.progress),
  }),
});
