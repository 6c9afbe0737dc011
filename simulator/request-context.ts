import type { Faults } from './faults.ts';
import type { QuotaTracker } from './quota.ts';
import type { Random } from './random.ts';

export interface RequestContext {
  now: number;
  quotaTracker: QuotaTracker;
  /** The faults that apply to this request. */
  faults: Faults;
  /** The generator for fault draws, shared by all requests. The order of draws determines a seed's faults. */
  random: Random;
}

/** Returns true with probability `rate`. Consumes no random number if `rate` is 0 or undefined. */
export function shouldInjectFault(context: RequestContext, rate: number | undefined): boolean {
  if (!rate) return false;
  return context.random() < rate;
}
