// Removes purged properties and accounts from the documents that are stored outside the archive.
import type { ObjectStore } from '../../core/ports.ts';
import type { RunState } from '../../core/run-state.ts';
import type { Completion, SyncFilter } from '../../core/run.ts';
import { normalizeStoredCatalog } from '../../storage/catalog.ts';
import { updateCompletions } from '../../storage/completions.ts';
import { getDiscoveryKey, updateDiscoveryResults } from '../../storage/discovery-results.ts';
import { deleteAllLoadObjects } from '../../storage/load-requests.ts';
import { removeAccountsFromIndexes } from '../../storage/property-index.ts';
import { deleteShares } from '../../storage/shares.ts';
import { updateRunRequests } from '../../storage/run-requests.ts';
import type { Deployment } from '../deployment.ts';
import { redactNotifications } from './redact-notifications.ts';
import type { Redactor } from './redactor.ts';

type RunOutput = Pick<Completion, 'files' | 'deliveries' | 'failures' | 'notices'>;

const redactRunOutput = (redactor: Redactor, { files, deliveries, failures, notices }: RunOutput): RunOutput => ({
  files: redactor.removePurgedLocations(files),
  deliveries: redactor.removePurgedLocations(deliveries),
  failures: redactor.redactFailures(failures),
  notices: redactor.redactFailures(notices.filter(({ property }) => !redactor.isPurgedName(property))),
});

const redactFilter = (redactor: Redactor, filter: SyncFilter): SyncFilter =>
  filter.site ? { ...filter, site: redactor.redactText(filter.site) } : filter;

/** Also deletes the results of logins that are no longer in the config. */
async function redactDiscoveryResults({ store, config, sources }: Deployment, redactor: Redactor): Promise<void> {
  const configuredKeys = new Set<string>();
  for (const { id: accountId } of config.accounts) {
    for (const source of sources) {
      if (source.properties.getCredentialsRef(accountId)) configuredKeys.add(getDiscoveryKey(source, accountId));
    }
  }
  await updateDiscoveryResults(store, (discovery, key) => {
    if (!configuredKeys.has(key)) return undefined;
    const properties = discovery.properties.filter(({ id }) => !redactor.isPurgedName(id));
    const failures = discovery.failures?.filter(({ property }) => !redactor.isPurgedName(property));
    return { ...discovery, properties, failures };
  });
}

export async function redactDocuments(deployment: Deployment, redactor: Redactor): Promise<void> {
  const { store } = deployment;
  await updateCompletions(store, (completion) => {
    if (redactor.isPurgedAccount(completion.accountId)) return undefined;
    return { ...completion, ...redactRunOutput(redactor, completion) };
  });
  await updateRunRequests(store, (request) => {
    const accountIds = request.accountIds.filter((accountId) => !redactor.isPurgedAccount(accountId));
    if (accountIds.length === 0) return undefined;
    return { ...request, accountIds, filter: redactFilter(redactor, request.filter) };
  });
  await redactDiscoveryResults(deployment, redactor);
  await removeAccountsFromIndexes(store, (accountId) => redactor.isPurgedAccount(accountId));
  await deleteShares(store, ({ accountId }) => redactor.isPurgedAccount(accountId));
  await redactNotifications(store, redactor);
  await normalizeStoredCatalog(store);
}

/**
 * An open run continues without the purged properties. Its load request lists delivery keys, so it is deleted, and the
 * orchestrator creates a new one.
 */
export async function redactRunState(store: ObjectStore, state: RunState, redactor: Redactor): Promise<void> {
  state.jobs = state.jobs
    .filter(({ accountId }) => !redactor.isPurgedAccount(accountId))
    .map((job) => ({
      ...job,
      ...redactRunOutput(redactor, job),
      filter: redactFilter(redactor, job.filter),
      propertyJobs: job.propertyJobs.filter(({ source, property }) => !redactor.isPurgedProperty(source, property.id)),
      cursor: undefined,
    }));
  state.pendingDeliveryKeys = redactor.removePurgedLocations(state.pendingDeliveryKeys);
  state.pendingLoad = undefined;
  for (const quotaName of Object.keys(state.quotas)) {
    if (redactor.isPurgedName(quotaName.split('/').at(-1))) delete state.quotas[quotaName];
  }
  if (state.jobs.length === 0) state.progress = undefined;
  const { progress } = state;
  if (progress) progress.quotaPauses = progress.quotaPauses.filter(({ label }) => redactor.redactText(label) === label);
  await deleteAllLoadObjects(store);
}
