// The repairs that need no provider.
import type { Failure } from '../../core/errors.ts';
import { loadDeliveries, type LoadProgress } from '../../pipeline/loader/load-deliveries.ts';
import type { MigratedSession } from '../../pipeline/loader/migrated-session.ts';
import { updateWarehousePosition } from '../../pipeline/loader/rollback-detection.ts';
import { buildDeliveryKey } from '../../storage/keys.ts';
import { needsReload } from './assessment.ts';
import type { PropertyScan, ScanContext } from './property-scan.ts';
import { rebuildDeliveries } from './rebuild-deliveries.ts';
import type { WarehouseReader } from './warehouse-scan.ts';

export interface RepairContext extends ScanContext {
  /** Its loads are forced. */
  warehouse: (MigratedSession & WarehouseReader) | undefined;
}

/** Rebuilds what the archive has lost, then reloads what the warehouse has lost. Returns the failures of those loads. */
export async function repairProperty(context: RepairContext, scan: PropertyScan): Promise<Failure[]> {
  const { store, clock, warehouse } = context;
  const { index, unappliedPurge } = scan;
  const rebuiltDeliveries = await rebuildDeliveries(context, scan);
  for (const delivery of rebuiltDeliveries) index.recordDelivery(delivery, clock.now());
  if (!warehouse) return [];

  const { session, reports, migrationId } = warehouse;
  // A purge also deletes the rows that were delivered after it, so all of those are loaded again.
  if (unappliedPurge !== undefined) await session.purge(index.ref, reports, unappliedPurge);
  const reloadedSlices = scan.slices.filter((slice) => (unappliedPurge ? slice.isArchived : needsReload(slice)));
  const versions = new Set(
    [...reloadedSlices.map(({ slice }) => slice), ...rebuiltDeliveries].map(({ version }) => version),
  );
  const keys = Array.from(versions, (version) => buildDeliveryKey(index.ref, version));
  const progress: LoadProgress = { loadedKeys: [], quarantined: [] };
  const tableFailures = await loadDeliveries(warehouse, keys, progress);
  for (const { key } of progress.quarantined) index.quarantineDelivery(key);
  await updateWarehousePosition(store, session, migrationId, { allowsDecrease: unappliedPurge !== undefined });
  return [...tableFailures, ...progress.quarantined.map(({ failure }) => failure)];
}
