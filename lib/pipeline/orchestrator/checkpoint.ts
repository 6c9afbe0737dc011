import type { OrchestratorContext } from './context.ts';

/**
 * Saves the run state, then the unused indexes, or with `includeInUse` all of them.
 *
 * Crash safety depends on this order. A saved index never reports its deliveries as pending again, so their keys must
 * already be in the saved state. An index that was not saved finds them again in the archive.
 */
export async function saveCheckpoint(context: OrchestratorContext, { includeInUse = false } = {}): Promise<void> {
  await context.pendingDeliveries.collectFromIndexes();
  await context.repository.save();
  await context.indexes.saveIndexes({ includeInUse });
}
