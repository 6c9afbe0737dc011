// Runs a Lambda bundle in a process of its own, so that its peak resident memory can be measured.
import { fork } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { clockOffset } from '../e2e/aws/harness/clock.ts';
import type { ThreadOptions } from '../e2e/aws/harness/thread.ts';

const CLOCK_SYNC_INTERVAL_MS = 2;

/** Has the interface of SandboxThread. sandbox-host.ts is the entry point of the process. */
export class SandboxProcess extends EventEmitter {
  sleepEndsAt = 0;
  peakMegabytes = 0;
  readonly #child = fork(new URL('sandbox-host.ts', import.meta.url), { serialization: 'advanced' });
  #sentClockOffset: number | undefined;

  constructor({ onOutput, ...options }: ThreadOptions) {
    super();
    const timer = setInterval(() => this.#sendClockOffset(), CLOCK_SYNC_INTERVAL_MS);
    this.#sendClockOffset();
    this.#child.send({ options });
    this.#child.on('message', ({ output, sleepEndsAt, result, peakMegabytes = 0 }) => {
      this.peakMegabytes = Math.max(this.peakMegabytes, peakMegabytes);
      if (sleepEndsAt !== undefined) this.sleepEndsAt = sleepEndsAt;
      if (output) onOutput(output.stream, output.text);
      if (result) this.emit('result', result);
    });
    this.#child.on('error', (error) => this.emit('error', error));
    this.#child.on('exit', () => {
      clearInterval(timer);
      this.emit('exit');
    });
  }

  postMessage(invocation: object) {
    this.sleepEndsAt = 0;
    this.#sendClockOffset();
    this.#child.send({ invocation });
  }

  terminate() {
    this.#child.kill();
  }

  #sendClockOffset() {
    if (this.#sentClockOffset === clockOffset[0]) return;
    this.#sentClockOffset = clockOffset[0];
    this.#child.send({ clockOffsetMs: clockOffset[0] });
  }
}
