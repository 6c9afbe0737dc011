import type { Failure } from '../../core/errors.ts';
import { matchesPropertyName } from '../../core/property-names.ts';
import type { Deployment } from '../../operations/deployment.ts';
import { loadRecentRuns, type RunSummary } from '../../operations/recent-runs.ts';
import type { Viewer } from './tokens.ts';

export interface RunListing extends Pick<RunSummary, 'runId' | 'startedAt' | 'status' | 'failures'> {
  accountId: string;
}

/**
 * A failure's text is addressed to the owner. It can name the login, a path on the server or another account's data, so
 * only the code is kept, and the property if it is one of `properties`.
 */
function redactFailure({ code, property }: Failure, properties: readonly string[]): Failure {
  const fix = 'Whoever sent you this link can see why.';
  const ownProperty = properties.find((id) => property !== undefined && matchesPropertyName(property, id));
  if (ownProperty) return { code, message: `A step of the run failed for ${ownProperty}.`, fix, property: ownProperty };
  return { code, message: 'A step of the run failed.', fix };
}

/** Returns the recent runs of `accounts`, newest first. It reads only the object store. */
export async function listRecentRuns(
  { store }: Pick<Deployment, 'store'>,
  viewer: Viewer,
  accounts: readonly { id: string; properties: string[] }[],
): Promise<RunListing[]> {
  const runsByAccount = await loadRecentRuns(
    store,
    accounts.map(({ id }) => id),
  );
  const runs = accounts.flatMap(({ id, properties }) =>
    (runsByAccount.get(id) ?? []).map(({ runId, startedAt, status, failures }) => ({
      accountId: id,
      runId,
      startedAt,
      status,
      failures: viewer.accountId ? failures.map((failure) => redactFailure(failure, properties)) : failures,
    })),
  );
  return runs.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}
