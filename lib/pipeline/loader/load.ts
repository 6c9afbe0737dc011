import { toFailure } from '../../core/errors.ts';
import type { LoadMessage } from '../../core/run.ts';
import type { LoaderPorts } from '../ports.ts';
import { bufferDeliveries } from './buffer-deliveries.ts';
import { loadWithCheckpoints } from './checkpointed-load.ts';
import { handleLoadRequest } from './load-request-handler.ts';
import { openMigratedSession } from './migrated-session.ts';

const selectKeys = (messages: readonly LoadMessage[], kind: LoadMessage['kind']): string[] =>
  messages.filter((message) => message.kind === kind).map(({ key }) => key);

/**
 * The loader's entry point. During a run it loads deliveries in buffered batches. The load request that ends the run
 * loads every delivery that has no checkpoint, so a lost delivery message or a failed batch only causes a delay.
 */
export async function handleLoadMessages(
  messages: readonly LoadMessage[],
  ports: LoaderPorts,
  deadline: number,
): Promise<void> {
  const requestKeys = new Set(selectKeys(messages, 'loadRequest'));
  for (const requestKey of requestKeys) await handleLoadRequest(requestKey, ports, deadline);
  if (requestKeys.size > 0) return;

  const dueKeys = new Set(await bufferDeliveries(selectKeys(messages, 'delivery'), ports));
  if (dueKeys.size === 0) return;
  try {
    await using context = await openMigratedSession(ports, { deadline, force: false });
    const { tableFailures } = await loadWithCheckpoints(context, [...dueKeys]);
    if (tableFailures[0]) ports.emit({ kind: 'warehouse-error', failure: tableFailures[0] });
  } catch (error) {
    ports.emit({ kind: 'warehouse-error', failure: toFailure(error) });
  }
}
