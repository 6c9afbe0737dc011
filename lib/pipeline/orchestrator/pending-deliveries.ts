import type { RunState } from '../../core/run-state.ts';
import type { PropertyIndexCache } from './property-index-cache.ts';

type PendingDeliveriesState = Pick<RunState, 'pendingDeliveryKeys' | 'hasNewDeliveries' | 'warehouseId'>;

/** Owns the part of the run state that says which deliveries the warehouse lacks. */
export class PendingDeliveries {
  readonly #state: PendingDeliveriesState;
  readonly #indexes: PropertyIndexCache;

  constructor(state: PendingDeliveriesState, indexes: PropertyIndexCache) {
    this.#state = state;
    this.#indexes = indexes;
  }

  get warehouseId(): string | undefined {
    return this.#state.warehouseId;
  }

  /** Whether a delivery has been collected since the last call to `markRequested`. */
  get hasNewDeliveries(): boolean {
    return this.#state.hasNewDeliveries ?? false;
  }

  /** Moves the keys of new deliveries from the open indexes to the run state. */
  async collectFromIndexes(): Promise<void> {
    for (const key of await this.#indexes.takePendingDeliveryKeys()) {
      this.#state.pendingDeliveryKeys.push(key);
      this.#state.hasNewDeliveries = true;
    }
  }

  /** Removes duplicate keys, and returns a copy of the remaining ones in order. */
  deduplicateKeys(): string[] {
    this.#state.pendingDeliveryKeys = [...new Set(this.#state.pendingDeliveryKeys)];
    return [...this.#state.pendingDeliveryKeys];
  }

  /** The current keys stay pending, but no longer cause a load request by themselves. */
  markRequested(): void {
    this.#state.hasNewDeliveries = false;
  }

  /** Records that the warehouse `warehouseId` has processed the first `deliveryCount` keys. */
  markLoaded(warehouseId: string, deliveryCount: number): void {
    this.#state.warehouseId = warehouseId;
    this.#state.pendingDeliveryKeys.splice(0, deliveryCount);
  }

  /** Also clears `warehouseId`, so that a warehouse that is configured later receives the whole archive. */
  discardKeys(): void {
    this.#state.warehouseId = undefined;
    this.#state.pendingDeliveryKeys = [];
  }
}
