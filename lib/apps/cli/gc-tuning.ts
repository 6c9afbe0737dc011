import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/**
 * Limits heap growth between full garbage collections to `percent`, for the whole process. By default, on a machine
 * with much memory, V8 grows the heap by hundreds of megabytes before it collects. Only a command that exits
 * after one task may call this: it slows a long-lived server.
 */
export function limitHeapGrowth(percent = 30): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
  // V8 recomputes the heap limit only during a full collection.
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc') as () => void;
  collectGarbage();
}
