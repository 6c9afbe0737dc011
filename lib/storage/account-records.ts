// Reads back the records that the orchestrator archives for each account: its streams and its runs.
import { gunzipSync } from 'node:zlib';
import { accountStreamsReport } from '../core/accounts.ts';
import type { IndexedSlice, PropertyRef } from '../core/archive.ts';
import type { ObjectStore } from '../core/ports.ts';
import type { Cell } from '../core/report.ts';
import { buildDataFileKey } from './keys.ts';
import type { PropertyIndex } from './property-index.ts';

/** Returns the newest snapshot of the account's streams. `accountIndex` is the index of the account's own records. */
export function getLatestStreamsSlice(accountIndex: PropertyIndex): IndexedSlice | undefined {
  const { slices } = accountIndex.getStream({ table: accountStreamsReport.table, variant: '' });
  return Object.values(slices).toSorted((a, b) => b.date.localeCompare(a.date))[0];
}

/** Returns no rows if the data file is missing or damaged. */
export async function readAccountRecordRows(store: ObjectStore, dataFileKey: string): Promise<Record<string, Cell>[]> {
  const file = await store.get(dataFileKey);
  if (!file) return [];
  try {
    const lines = gunzipSync(file.body).toString().trimEnd().split('\n');
    return lines.map((line) => JSON.parse(line) as Record<string, Cell>);
  } catch {
    return [];
  }
}

/** Returns the properties that the account had at its last run. Each appears once for each of its streams. */
export async function readRecordedProperties(store: ObjectStore, accountIndex: PropertyIndex): Promise<PropertyRef[]> {
  const slice = getLatestStreamsSlice(accountIndex);
  if (!slice) return [];
  const dataFileKey = buildDataFileKey(accountIndex.ref, accountStreamsReport.table, slice.version, 0);
  const rows = await readAccountRecordRows(store, dataFileKey);
  return rows.map(({ source, property }) => ({ source, property }) as PropertyRef);
}
