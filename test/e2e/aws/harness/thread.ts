import { Worker } from 'node:worker_threads';
import { clockOffset } from './clock.ts';

export interface ThreadOptions {
  bundlePath: string;
  /** The export to call for each message. If it is omitted, the bundle runs as a program. */
  handlerName?: string;
  argv?: string[];
  env: Record<string, string>;
  memoryLimitMb?: number;
  onOutput(stream: 'stdout' | 'stderr', text: string): void;
}

/** Runs a bundle with its own environment variables, on the virtual clock. sandbox.ts is the thread's entry point. */
export class SandboxThread extends Worker {
  readonly #sleepEndsAt: Float64Array;

  constructor({ bundlePath, handlerName, argv, env, memoryLimitMb, onOutput }: ThreadOptions) {
    const sleepEndsAt = new Float64Array(new SharedArrayBuffer(8));
    super(new URL('sandbox.ts', import.meta.url), {
      argv,
      env,
      execArgv: [],
      workerData: { bundlePath, handlerName, clockOffset, sleepEndsAt },
      resourceLimits: { maxOldGenerationSizeMb: memoryLimitMb },
    });
    this.#sleepEndsAt = sleepEndsAt;
    this.on('message', (message) => {
      if (message.stream) onOutput(message.stream, message.text);
      else this.emit('result', message);
    });
  }

  /** The virtual time at which the thread's earliest sleep ends. It is in the past while the thread is busy. */
  get sleepEndsAt() {
    return this.#sleepEndsAt[0]!;
  }
}
