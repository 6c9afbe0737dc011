import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { server } from './simulator-server.ts';
import { buildWorkload } from './workloads.ts';
import type { WorkloadSelection } from './workloads.ts';

type Server = typeof server;

/** A workload's simulator, in another process so that neither its CPU nor its memory is counted. */
async function startSimulatorProcess(selection: WorkloadSelection) {
  const child = fork(new URL('simulator-server.ts', import.meta.url), [JSON.stringify(selection)], { execArgv: [] });
  const exitController = new AbortController();
  child.once('exit', () => exitController.abort(new Error('The simulator process exited before it sent a response.')));
  const receiveMessage = async () => (await once(child, 'message', { signal: exitController.signal }))[0];
  await receiveMessage();
  return {
    selection,
    workload: buildWorkload(selection),
    call<Method extends keyof Server>(
      method: Method,
      ...args: Parameters<Server[Method]>
    ): Promise<ReturnType<Server[Method]>> {
      child.send([method, ...args]);
      return receiveMessage();
    },
    setClockOffset: (milliseconds: number) => child.send(milliseconds),
    stop: () => child.kill(),
  };
}

export type SimulatorProcess = Awaited<ReturnType<typeof startSimulatorProcess>>;

export async function withSimulator<T>(
  selection: WorkloadSelection,
  callback: (google: SimulatorProcess) => Promise<T>,
): Promise<T> {
  const google = await startSimulatorProcess(selection);
  return callback(google).finally(google.stop);
}
