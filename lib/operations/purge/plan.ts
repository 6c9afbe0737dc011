// Determines what a purge deletes, and rejects a target that the config still uses.
import { ACCOUNTS_SOURCE, accountStreamsReport, toAccountRef } from '../../core/accounts.ts';
import { deduplicateRefs, isSameProperty, type PropertyRef } from '../../core/archive.ts';
import { mapConcurrently } from '../../core/concurrency.ts';
import { suggestProperty } from '../../core/config-schemas.ts';
import { UsageError } from '../../core/errors.ts';
import type { ObjectStore } from '../../core/ports.ts';
import { resolvePropertyName } from '../../core/property-names.ts';
import { findAssignedAccounts, loadAccountProperties } from '../../pipeline/account-properties.ts';
import { readAccountRecordRows } from '../../storage/account-records.ts';
import { listArchivedProperties, listDataFileKeys, listPropertyObjectKeys } from '../../storage/archive.ts';
import { type PurgeJournal, type PurgeTarget, readPurgeJournal } from '../../storage/purge-journals.ts';
import { loadRunState } from '../../storage/run-state.ts';
import { hasTombstone } from '../../storage/tombstones.ts';
import type { Deployment } from '../deployment.ts';

export interface PurgePlan extends PurgeJournal {
  /** The purged account's properties that remain, because the accounts in `accountIds` also use them. */
  retainedProperties: (PropertyRef & { accountIds: string[] })[];
}

type PurgeSelection = Pick<PurgePlan, 'refs' | 'retainedProperties'>;

/** Finds a property without a delivery: it was purged before, or a killed run left only data files. */
async function findUndeliveredRefs({ store, sources }: Deployment, site: string): Promise<PropertyRef[]> {
  const refs: PropertyRef[] = [];
  for (const source of sources) {
    const ref = { source: source.name, property: site };
    const isStored = (await hasTombstone(store, ref)) || (await listPropertyObjectKeys(store, ref)).length > 0;
    if (isStored) refs.push(ref);
  }
  return refs;
}

async function planSitePurge(
  deployment: Deployment,
  site: string,
  journalRefs: PropertyRef[],
): Promise<PurgeSelection> {
  const { store } = deployment;
  const archivedRefs = await listArchivedProperties(store);
  const candidates = deduplicateRefs([...archivedRefs, ...journalRefs]).filter((ref) => ref.source !== ACCOUNTS_SOURCE);
  const candidateNames = candidates.map(({ property }) => property);
  const resolvedName = resolvePropertyName(site, candidateNames);
  const matchingRefs = candidates.filter(({ property }) => property === resolvedName);
  const refs = matchingRefs.length > 0 ? matchingRefs : await findUndeliveredRefs(deployment, site);
  if (refs.length === 0) {
    throw new UsageError(`The archive has no property "${site}".`, suggestProperty(site, candidateNames));
  }

  const accountProperties = await loadAccountProperties(deployment);
  const accountIds = refs.flatMap((ref) => findAssignedAccounts(accountProperties, ref));
  if (accountIds.length > 0) {
    const accountList = accountIds.map((id) => `"${id}"`).join(', ');
    throw new UsageError(
      `${site} is still in the config, under ${accountList}, so the next run would fetch it again.`,
      "Remove it from the account's list, or add it to `excludeSites` or `excludeCustomers`. On AWS, deploy that first.",
    );
  }
  return { refs, retainedProperties: [] };
}

/** Returns the account and the properties of its unfinished jobs, which are not in its records until a job ends. */
async function loadOpenJobRefs(store: ObjectStore, accountId: string): Promise<PropertyRef[]> {
  const { state } = await loadRunState(store);
  const jobs = state.jobs.filter((job) => job.accountId === accountId);
  return jobs.flatMap(({ propertyJobs }) => [
    toAccountRef(accountId),
    ...propertyJobs.map(({ source, property }) => ({ source, property: property.id })),
  ]);
}

/** Returns the properties in each of the account's records that has any, oldest first. */
async function loadRecordHistory(store: ObjectStore, accountRef: PropertyRef): Promise<PropertyRef[][]> {
  const fileKeys = await listDataFileKeys(store, accountRef, accountStreamsReport.table);
  const refsByFile = await mapConcurrently(fileKeys, async (key) => {
    const rows = await readAccountRecordRows(store, key);
    return deduplicateRefs(rows.map(({ source, property }) => ({ source, property }) as PropertyRef));
  });
  return refsByFile.filter((refs) => refs.length > 0);
}

async function planAccountPurge(
  deployment: Deployment,
  accountId: string,
  journalRefs: PropertyRef[],
): Promise<PurgeSelection> {
  const { store, config } = deployment;
  const configuredIds = config.accounts.map(({ id }) => id);
  if (configuredIds.includes(accountId)) {
    throw new UsageError(
      `The account "${accountId}" is still in the config, so the next run would fetch its data again.`,
      'Remove it from the config. On AWS, deploy that first.',
    );
  }

  const accountRef = toAccountRef(accountId);
  const archivedRefs = await listArchivedProperties(store, configuredIds.map(toAccountRef));
  const unconfiguredIds = archivedRefs.filter((ref) => ref.source === ACCOUNTS_SOURCE).map((ref) => ref.property);
  const openJobRefs = await loadOpenJobRefs(store, accountId);
  const isStored =
    [...archivedRefs, ...journalRefs, ...openJobRefs].some((ref) => isSameProperty(ref, accountRef)) ||
    (await hasTombstone(store, accountRef));
  if (!isStored) {
    throw new UsageError(`The archive has no account "${accountId}".`, suggestProperty(accountId, unconfiguredIds));
  }

  const historicalRefs = (await loadRecordHistory(store, accountRef)).flat();
  const accountProperties = await loadAccountProperties(deployment);
  // Removing an account from the config deletes nothing, so the other unconfigured accounts retain their properties.
  const otherUnconfiguredAccounts = await mapConcurrently(
    unconfiguredIds.filter((id) => id !== accountId),
    async (id) => ({ id, refs: (await loadRecordHistory(store, toAccountRef(id))).at(-1) ?? [] }),
  );

  const selection: PurgeSelection = { refs: [], retainedProperties: [] };
  for (const ref of deduplicateRefs([...historicalRefs, ...journalRefs, ...openJobRefs, accountRef])) {
    const unconfiguredOwners = otherUnconfiguredAccounts.filter(({ refs }) =>
      refs.some((ownedRef) => isSameProperty(ownedRef, ref)),
    );
    const accountIds = [...findAssignedAccounts(accountProperties, ref), ...unconfiguredOwners.map(({ id }) => id)];
    if (accountIds.length === 0) selection.refs.push(ref);
    else selection.retainedProperties.push({ ...ref, accountIds });
  }
  return selection;
}

/** Writes nothing. The plan includes the properties in the journal of an interrupted purge of `target`. */
export async function planPurge(deployment: Deployment, target: PurgeTarget): Promise<PurgePlan> {
  const journal = await readPurgeJournal(deployment.store, target);
  const journalRefs = journal?.refs ?? [];
  const selection =
    'site' in target
      ? await planSitePurge(deployment, target.site, journalRefs)
      : await planAccountPurge(deployment, target.account, journalRefs);
  return { target, redactedAccountIds: journal?.redactedAccountIds ?? [], ...selection };
}
