// Reads and checks every object of one property in the archive.
import type { LimitFunction } from 'p-limit';
import { type Delivery, getVersionTimestamp, type LogicalTimestamp, type PropertyRef } from '../../core/archive.ts';
import { mapConcurrently } from '../../core/concurrency.ts';
import type { ObjectStore } from '../../core/ports.ts';
import { DamagedObjectError } from '../../storage/codec.ts';
import { findFileDefect } from '../../storage/data-files.ts';
import { listDeliveryKeys, readDelivery } from '../../storage/deliveries.ts';

export interface ScannedDelivery {
  key: string;
  /** Undefined if the document is unreadable. */
  delivery?: Delivery;
  /** Describes the damage to the document or to one of its data files. */
  defect?: string;
}

interface ScanOptions {
  store: ObjectStore;
  purgedThrough: LogicalTimestamp;
  /** Shared by all properties, because each check holds a data file in memory. */
  limitChecks: LimitFunction;
}

async function scanDelivery(key: string, options: ScanOptions): Promise<ScannedDelivery | undefined> {
  const { store, purgedThrough, limitChecks } = options;
  try {
    const delivery = await readDelivery(store, key);
    if (!delivery || getVersionTimestamp(delivery.version) <= purgedThrough) return undefined;
    const defect = await limitChecks(findFileDefect, store, delivery);
    return { key, delivery, defect: defect?.message };
  } catch (error) {
    if (!(error instanceof DamagedObjectError)) throw error;
    return { key, defect: error.message };
  }
}

/** Skips purged deliveries. */
export async function scanDeliveries(ref: PropertyRef, options: ScanOptions): Promise<ScannedDelivery[]> {
  const keys = await listDeliveryKeys(options.store, ref, options.purgedThrough);
  const deliveries = await mapConcurrently(keys, (key) => scanDelivery(key, options));
  return deliveries.filter((delivery) => delivery !== undefined);
}
