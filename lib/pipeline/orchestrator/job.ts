import type { Failure } from '../../core/errors.ts';
import { matchesPropertyName } from '../../core/property-names.ts';
import type { Job } from '../../core/run-state.ts';
import type { Completion, RunRequest } from '../../core/run.ts';

export function createJob(request: RunRequest, accountId: string, sourceNames: readonly string[]): Job {
  const { runId, kind, filter, requestedAt } = request;
  return {
    runId,
    kind,
    filter,
    requestedAt,
    accountId,
    phase: sourceNames.length > 0 ? 'discovering' : 'extracting',
    pendingDiscoveries: Object.fromEntries(sourceNames.map((name) => [name, { failureCount: 0, lastFailureAt: 0 }])),
    propertyJobs: [],
    files: [],
    deliveries: [],
    exports: [],
    failures: [],
    notices: [],
    requests: 0,
    slices: 0,
    rows: 0,
    cleaned: 0,
  };
}

/** One entry of `Job.pendingDiscoveries`. */
export interface PendingDiscovery {
  job: Job;
  /** The entry's key: the source's name, or a result of `toDiscoveryId`. */
  id: string;
  source: string;
  /** The account whose login is listed. */
  accountId: string;
}

/** Returns the key in `Job.pendingDiscoveries` for the login of an account other than the job's. */
export const toDiscoveryId = (source: string, accountId: string): string => `${source}/${accountId}`;

export const listPendingDiscoveries = (job: Job): PendingDiscovery[] =>
  Object.keys(job.pendingDiscoveries).map((id) => {
    const [source = id, accountId = job.accountId] = id.split('/');
    return { job, id, source, accountId };
  });

export const hasPendingDiscoveries = (job: Job): boolean => Object.keys(job.pendingDiscoveries).length > 0;

export const hasPropertyFailure = (job: Job, property: string): boolean =>
  job.failures.some((failure) => failure.property !== undefined && matchesPropertyName(failure.property, property));

/** Appends `failure` unless `failures` has one with the same message and property. Returns whether it was appended. */
export function addUniqueFailure(failures: Failure[], failure: Failure): boolean {
  const isDuplicate = failures.some(
    ({ message, property }) => message === failure.message && property === failure.property,
  );
  if (!isDuplicate) failures.push(failure);
  return !isDuplicate;
}

/** A job with failures is `partial` if some of its work reached the warehouse, and `failed` otherwise. */
export function computeJobStatus(
  job: Pick<Job, 'kind' | 'failures' | 'propertyJobs' | 'slices'>,
  { hasLoadFailed = false } = {},
): Completion['status'] {
  if (job.failures.length === 0) return 'ok';
  if (hasLoadFailed) return 'failed';
  const hasSucceededProperty = job.propertyJobs.some(({ outcome }) => outcome === 'ok');
  return job.kind !== 'sync' || job.slices > 0 || hasSucceededProperty ? 'partial' : 'failed';
}
