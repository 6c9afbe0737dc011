import { MINUTE } from '../../core/dates.ts';
import type { Job } from '../../core/run-state.ts';

/** An extracted job waits this long for the others, so that they share one billed activation of the warehouse. */
const LOAD_BATCH_WINDOW_MS = 5 * MINUTE;

interface LoadConditions {
  extractedJobs: readonly Pick<Job, 'extractedAt'>[];
  /** No task is running, and none will start soon. */
  isIdle: boolean;
  hasNewDeliveries: boolean;
  now: number;
}

export function isLoadDue({ extractedJobs, isIdle, hasNewDeliveries, now }: LoadConditions): boolean {
  // With `hasNewDeliveries` alone, an unfinished job's deliveries are loaded before a long quota pause.
  if (isIdle) return extractedJobs.length > 0 || hasNewDeliveries;
  return extractedJobs.some(({ extractedAt = 0 }) => extractedAt + LOAD_BATCH_WINDOW_MS <= now);
}
