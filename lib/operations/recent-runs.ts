import type { PropertyRef } from '../core/archive.ts';
import type { Failure } from '../core/errors.ts';
import type { ObjectStore } from '../core/ports.ts';
import { matchesPropertyName } from '../core/property-names.ts';
import type { Completion } from '../core/run.ts';
import { readLatestCompletions } from '../storage/completions.ts';
import { buildPropertySlug, parseDeliverySlug } from '../storage/keys.ts';

/** One week of nightly runs. */
const RECENT_RUN_COUNT = 7;

export interface RunSummary extends Pick<Completion, 'runId' | 'status' | 'failures'> {
  startedAt: string;
  /** The slugs of the properties for which the run wrote a delivery. */
  deliveredSlugs: Set<string>;
}

export interface LastFailure extends Failure {
  runId: string;
  runStartedAt: string;
  /** Whether a later run delivered the property without a failure. */
  isResolved: boolean;
}

/** A run id starts with its request time in the ISO 8601 basic format. Returns it in the extended format. */
const parseRunStartTime = (runId: string): string =>
  runId.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\dZ).*/, '$1-$2-$3:$4:$5');

const toRunSummary = ({ runId, status, failures, deliveries }: Completion): RunSummary => ({
  runId,
  startedAt: parseRunStartTime(runId),
  status,
  failures,
  deliveredSlugs: new Set(deliveries.flatMap((url) => parseDeliverySlug(url) ?? [])),
});

/** Returns each account's runs, newest first. */
export async function loadRecentRuns(
  store: ObjectStore,
  accountIds: readonly string[],
): Promise<Map<string, RunSummary[]>> {
  const completionsByAccount = await readLatestCompletions(store, accountIds, RECENT_RUN_COUNT);
  return new Map(
    completionsByAccount.entries().map(([accountId, completions]) => [accountId, completions.map(toRunSummary)]),
  );
}

/** `runs` must be ordered newest first. */
export function findLastFailure(runs: readonly RunSummary[], ref: PropertyRef): LastFailure | undefined {
  const slug = buildPropertySlug(ref);
  let isResolved = false;
  for (const { runId, startedAt, failures, deliveredSlugs } of runs) {
    const failure = failures.findLast(({ property }) => property && matchesPropertyName(property, ref.property));
    if (failure) return { ...failure, runId, runStartedAt: startedAt, isResolved };
    isResolved ||= deliveredSlugs.has(slug);
  }
  return undefined;
}
