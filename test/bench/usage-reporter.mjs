// Loaded with --import into a measured process: sets its clock to the simulator's, and writes its resource usage to BENCH_USAGE.
import { readFileSync, writeFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

const realNow = Date.now;
const clockOffsetMs = Number(process.env.BENCH_CLOCK_OFFSET_MS ?? 0);
Date.now = () => realNow() + clockOffsetMs;

function writeUsage() {
  const usage = process.resourceUsage();
  // On Linux, maxRSS starts at the size of the parent process.
  if (process.platform === 'linux')
    usage.maxRSS = Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
  writeFileSync(process.env.BENCH_USAGE, JSON.stringify(usage));
}

if (isMainThread) process.on('exit', writeUsage);
