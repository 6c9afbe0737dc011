import type { IndexedSlice, Slice } from '../../core/archive.ts';
import { PropertyIndex } from '../../storage/property-index.ts';
import type { Deployment } from '../deployment.ts';
import type { StagedSlice, StagedSlices } from './slices.ts';

export type ImportAction =
  | 'insert'
  | 'replace'
  | 'replaceIncompleteRead'
  | 'skipUnchanged'
  | 'keepGoogle'
  | 'keepLargerImport';

export interface PlannedSlice extends StagedSlice {
  action: ImportAction;
  /** The slice that the archive has for the day, even if it is quarantined. */
  storedSlice: IndexedSlice | undefined;
}

export interface PlannedSlices extends StagedSlices {
  slices: PlannedSlice[];
}

export function needsWrite({ action }: PlannedSlice): boolean {
  return action === 'insert' || action === 'replace' || action === 'replaceIncompleteRead';
}

export function chooseImportAction(slice: Slice, storedSlice: IndexedSlice | undefined, force: boolean): ImportAction {
  if (!storedSlice) return 'insert';
  if (storedSlice.origin !== 'import') {
    // A fresh read is repeated until the day is final, so only a final read can stay incomplete.
    const isIncomplete = storedSlice.status !== 'complete' && storedSlice.status !== 'fresh';
    return isIncomplete && slice.impressions > storedSlice.impressions ? 'replaceIncompleteRead' : 'keepGoogle';
  }
  if (storedSlice.fingerprint === slice.fingerprint && storedSlice.status === slice.status) return 'skipUnchanged';
  // Fewer impressions usually means one shard of a day, or a table that omits some searches.
  if (slice.impressions < storedSlice.impressions && !force) return 'keepLargerImport';
  return 'replace';
}

/** Chooses an action for each slice by comparing it with the archive's index. */
export async function planImport(
  { store, clock }: Deployment,
  groups: StagedSlices[],
  force: boolean,
): Promise<PlannedSlices[]> {
  const indexBySite = new Map<string, Promise<PropertyIndex>>();
  const plannedGroups: PlannedSlices[] = [];
  for (const group of groups) {
    const { source, table } = group.target.report;
    const slices: PlannedSlice[] = [];
    for (const slice of group.slices) {
      const index = await indexBySite.getOrInsertComputed(slice.site, (property) =>
        PropertyIndex.open(store, { source, property }, clock.now()),
      );
      if (slice.date < index.prunedBefore) await index.restoreHistory();
      const stream = { table, variant: slice.searchType };
      const storedSlice = index.getStream(stream).slices[slice.date];
      const action = chooseImportAction(slice, storedSlice, force);
      // A quarantined slice counts as missing, but its version is still in the archive.
      slices.push({ ...slice, action, storedSlice: index.getStoredSlice(stream, slice.date) });
    }
    plannedGroups.push({ ...group, slices });
  }
  return plannedGroups;
}
