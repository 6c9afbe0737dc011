import { appendToLoadBuffer, deleteFromLoadBuffer, listLoadBuffer, readLoadBuffer } from '../../storage/load-buffer.ts';
import type { LoaderPorts } from '../ports.ts';

/**
 * Adds `deliveryKeys` to the buffer and returns no keys, until the oldest entry is `bufferWindowMs` old. Then it empties
 * the buffer and returns all of its keys.
 */
export async function bufferDeliveries(
  deliveryKeys: string[],
  { store, clock, bufferWindowMs }: Pick<LoaderPorts, 'store' | 'clock' | 'bufferWindowMs'>,
): Promise<string[]> {
  if (bufferWindowMs === 0) return deliveryKeys;
  const now = clock.now();
  const entries = await listLoadBuffer(store);
  // An entry this old arrived after the last load request of its run, which loaded its deliveries.
  const expiredEntries = entries.filter(({ createdAt }) => now - createdAt > 2 * bufferWindowMs);
  const activeEntries = entries.slice(expiredEntries.length);

  const isDue = activeEntries.some(({ createdAt }) => now - createdAt >= bufferWindowMs);
  if (!isDue) {
    await Promise.all([appendToLoadBuffer(store, deliveryKeys, now), deleteFromLoadBuffer(store, expiredEntries)]);
    return [];
  }
  const bufferedKeys = await readLoadBuffer(store, activeEntries);
  await deleteFromLoadBuffer(store, entries);
  return [...deliveryKeys, ...bufferedKeys];
}
