import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { SimulatorProcess } from './simulator-process.ts';
import { findDifferences, buildDigestQueries } from './digests.ts';
import { START_TIME, buildAccountConfig } from './workloads.ts';

export const CLI = fileURLToPath(new URL('../../dist/searchlode.js', import.meta.url));
const USAGE_REPORTER = new URL('usage-reporter.mjs', import.meta.url).href;

export interface ScenarioContext {
  seed: number;
  /** An empty directory for this scenario. */
  directory: string;
  /** Whether `sync` writes a CPU profile to `directory`. */
  profile: boolean;
}

/** Runs Node.js with `args`, and returns its output, time and peak memory. Throws if the exit code is not 0. */
export async function measureProcess(directory: string, args: string[], env: NodeJS.ProcessEnv = {}) {
  const usageFile = join(directory, 'usage.json');
  const startedAt = performance.now();
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--import', USAGE_REPORTER, ...args], {
    cwd: directory,
    maxBuffer: Infinity,
    env: { ...process.env, ...env, BENCH_USAGE: usageFile },
  });
  const seconds = (performance.now() - startedAt) / 1000;
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(await readFile(usageFile, 'utf8'));
  return { stdout, stderr, seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
}

export const runCli = (directory: string, ...args: string[]) => measureProcess(directory, [CLI, ...args]);

/** Compares the warehouse with the simulator, and saves the run's requests as `<name>.jsonl`. */
export async function collectRunResult(
  google: SimulatorProcess,
  directory: string,
  name: string,
  executeSql: (query: string) => Promise<object[]>,
) {
  const requestLog = await google.call('getRequests');
  await writeFile(join(directory, `${name}.jsonl`), requestLog.map((call) => `${JSON.stringify(call)}\n`).join(''));
  const { digests, plans } = await google.call('getExpectedResults');
  const actualDigests = await executeSql(buildDigestQueries(google.workload).join('\nUNION ALL '));
  return {
    requestLog,
    digests,
    plans,
    requests: requestLog.length,
    refused: requestLog.filter(({ status }) => status !== 200).length,
    loadUnits: requestLog.reduce((sum, { loadUnits }) => sum + loadUnits, 0),
    rows: digests.reduce((sum, { row_count }) => sum + row_count, 0),
    differences: findDifferences(digests, actualDigests),
  };
}

/** Writes the config and credentials, and returns a function that runs the CLI with its clock set to `time`. */
export async function prepareCli(google: SimulatorProcess, directory: string, time: number) {
  const { url, clockOffsetMs, credentials } = await google.call('prepare', time);
  const config = { accounts: [buildAccountConfig(google.selection, { file: 'google.json' })] };
  await writeFile(join(directory, 'google.json'), JSON.stringify(credentials));
  await writeFile(join(directory, 'searchlode.yaml'), JSON.stringify(config));
  const env = {
    SEARCHLODE_GOOGLE_ENDPOINT: url,
    SEARCHLODE_BING_ENDPOINT: url,
    BENCH_CLOCK_OFFSET_MS: String(clockOffsetMs),
  };
  return (args: string[], flags: string[] = []) => measureProcess(directory, [...flags, CLI, ...args], env);
}

/** One `searchlode sync`, from the process's start to its exit. */
export async function measureSync(
  google: SimulatorProcess,
  { directory, profile }: ScenarioContext,
  name = 'first',
  time = START_TIME,
) {
  const runCommand = await prepareCli(google, directory, time);
  const usage = await runCommand(['sync'], profile ? ['--cpu-prof', `--cpu-prof-dir=${name}-profile`] : []);
  await writeFile(join(directory, `${name}.log`), usage.stderr + usage.stdout);
  const executeSql = async (query: string) =>
    JSON.parse((await runCli(directory, 'sql', query, '--format', 'json')).stdout);
  return { ...usage, ...(await collectRunResult(google, directory, name, executeSql)) };
}

export type MeasuredRun = Awaited<ReturnType<typeof measureSync>>;
