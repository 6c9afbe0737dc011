// The entry point of a SandboxProcess. It relays between the parent process and one SandboxThread.
import { readFileSync } from 'node:fs';
import { clockOffset } from '../e2e/aws/harness/clock.ts';
import { SandboxThread } from '../e2e/aws/harness/thread.ts';

const POLL_INTERVAL_MS = 4;

let thread: SandboxThread;
let sentSleepEndsAt = 0;

/** Linux only. `process.resourceUsage().maxRSS` would start at the size of the parent process. */
const readPeakMegabytes = () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024;

function sendSleepEndsAt() {
  if (thread.sleepEndsAt === sentSleepEndsAt) return;
  sentSleepEndsAt = thread.sleepEndsAt;
  process.send({ sleepEndsAt: sentSleepEndsAt });
}

function startThread(options) {
  thread = new SandboxThread({ ...options, onOutput: (stream, text) => process.send({ output: { stream, text } }) });
  thread.on('result', (result) => process.send({ result, peakMegabytes: readPeakMegabytes() }));
  setInterval(sendSleepEndsAt, POLL_INTERVAL_MS);
}

process.on('disconnect', () => process.exit());
process.on('message', ({ clockOffsetMs, options, invocation }) => {
  if (clockOffsetMs !== undefined) clockOffset[0] = clockOffsetMs;
  if (options) startThread(options);
  if (invocation) thread.postMessage(invocation);
});
