import { globSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import zlib from 'node:zlib';

const MAX_STEP_COUNT = 100_000;

// The clock cannot observe work on other threads, and would advance during it.
zlib.gzip = (data, options, callback) => callback(null, zlib.gzipSync(data, { level: options.level }));
syncBuiltinESMExports();

/** Imports every source module. The clock would otherwise advance while a lazy import reads from the disk. */
export async function preloadSourceModules() {
  const sourcesDirectory = join(import.meta.dirname, '../../lib/sources');
  for (const path of globSync('**/*.ts', { cwd: sourcesDirectory })) {
    await import(pathToFileURL(join(sourcesDirectory, path)).href);
  }
}

/** Fires one timer at a time, and advances only when all the work that the timer caused is blocked or finished. */
export class VirtualClock {
  time: number;
  /** Sorted by `dueAt`, then by creation order. */
  #timers = [];
  #realOperations = new Set();

  constructor(time: number) {
    this.time = time;
  }

  now = () => this.time;

  sleep = (durationMs: number, signal?: AbortSignal) =>
    new Promise<void>((resolve) => {
      if (signal?.aborted) return resolve();
      const timer = { dueAt: this.time + Math.max(0, Math.ceil(durationMs)), resolve };
      const previousIndex = this.#timers.findLastIndex(({ dueAt }) => dueAt <= timer.dueAt);
      this.#timers.splice(previousIndex + 1, 0, timer);
      const cancelTimer = () => {
        this.#timers = this.#timers.filter((otherTimer) => otherTimer !== timer);
        resolve();
      };
      signal?.addEventListener('abort', cancelTimer, { once: true });
    });

  /** Stops virtual time until `operation`, such as a real database query, settles. */
  async pauseDuring<T>(operation: Promise<T>) {
    this.#realOperations.add(operation);
    return operation.finally(() => this.#realOperations.delete(operation));
  }

  async runUntil(endTime: number) {
    for (let stepCount = 0; ; stepCount++) {
      if (stepCount > MAX_STEP_COUNT) throw new Error(`Timers were still due after ${MAX_STEP_COUNT} steps.`);
      do {
        await Promise.allSettled(this.#realOperations);
        await setImmediate();
      } while (this.#realOperations.size > 0);
      const [timer] = this.#timers;
      if (!timer || timer.dueAt > endTime) break;
      this.#timers.shift();
      this.time = Math.max(this.time, timer.dueAt);
      timer.resolve();
    }
    this.time = endTime;
  }
}
