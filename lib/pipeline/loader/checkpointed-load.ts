import type { Failure } from '../../core/errors.ts';
import { type LoadCheckpoint, writeLoadCheckpoint } from '../../storage/load-checkpoints.ts';
import { hasProgress, loadDeliveries } from './load-deliveries.ts';
import type { MigratedSession } from './migrated-session.ts';
import { updateWarehousePosition } from './rollback-detection.ts';

const DELIVERIES_PER_CHECKPOINT = 4000;

interface CheckpointedLoad {
  checkpoints: LoadCheckpoint[];
  /** One for each table that could not be loaded. */
  tableFailures: Failure[];
}

/** Loads the deliveries at `keys`. Those of a failed table, and those that remain at `cutoffTime`, get no checkpoint. */
export async function loadWithCheckpoints(
  context: MigratedSession,
  keys: readonly string[],
  requestKey?: string,
): Promise<CheckpointedLoad> {
  const { ports, session, migrationId, warehouseId, cutoffTime } = context;
  const checkpoints: LoadCheckpoint[] = [];
  const failuresByTable = new Map<string | undefined, Failure>();
  for (let offset = 0; offset < keys.length; offset += DELIVERIES_PER_CHECKPOINT) {
    if (offset > 0 && ports.clock.now() >= cutoffTime) break;
    const checkpoint: LoadCheckpoint = { warehouseId, requestKey, loadedKeys: [], quarantined: [] };
    const chunkKeys = keys.slice(offset, offset + DELIVERIES_PER_CHECKPOINT);
    for (const failure of await loadDeliveries(context, chunkKeys, checkpoint)) {
      failuresByTable.getOrInsert(failure.table, failure);
    }
    if (!hasProgress(checkpoint)) continue;
    await updateWarehousePosition(ports.store, session, migrationId);
    await writeLoadCheckpoint(ports.store, checkpoint, ports.clock.now());
    checkpoints.push(checkpoint);
  }
  return { checkpoints, tableFailures: [...failuresByTable.values()] };
}
