import { setTimeout } from 'node:timers/promises';
import type { Clock } from './ports.ts';

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (durationMs, signal) => setTimeout(Math.max(0, durationMs), undefined, { signal }).catch(() => undefined),
};
