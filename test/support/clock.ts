import { setTimeout } from 'node:timers/promises';

const SPEEDUP_FACTOR = 50;
const MAX_ACCELERATED_SLEEP_MS = 100_000;

/**
 * Returns a clock that starts at `startTime` and advances in real time, but shortens short sleeps, such as the rate
 * limiter's. A sleep of minutes is a timeout and keeps its real duration, so that a slow machine does not trigger it.
 */
export function createAcceleratedClock(startTime = '2026-11-20T14:00:00Z') {
  let offsetMs = Date.parse(startTime) - Date.now();
  const now = () => Date.now() + offsetMs;
  return {
    now,
    advance(durationMs: number) {
      offsetMs += durationMs;
    },
    async sleep(durationMs: number, signal?: AbortSignal) {
      const wakeTime = now() + durationMs;
      const realMs = durationMs > MAX_ACCELERATED_SLEEP_MS ? durationMs : Math.max(0, durationMs / SPEEDUP_FACTOR);
      await setTimeout(realMs, undefined, { signal }).catch(() => undefined);
      if (!signal?.aborted) offsetMs += Math.max(0, wakeTime - now());
    },
  };
}
