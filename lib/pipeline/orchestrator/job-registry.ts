import type { Failure } from '../../core/errors.ts';
import type { Job, PropertyJob } from '../../core/run-state.ts';
import type { RunRequest } from '../../core/run.ts';
import { listRunRequestKeys, readRunRequest } from '../../storage/run-requests.ts';
import type { RunStateRepository } from '../../storage/run-state.ts';
import type { OrchestratorPorts } from '../ports.ts';
import { getNextPhase, isActiveJob, type JobEvent } from './job-phase.ts';
import { addUniqueFailure, createJob } from './job.ts';
import { selectSources } from './submit-run.ts';

/** Owns `RunState.jobs`: only this class adds a job, changes its phase, records its failures or removes it. */
export class JobRegistry {
  readonly #ports: OrchestratorPorts;
  readonly #repository: RunStateRepository;

  constructor(ports: OrchestratorPorts, repository: RunStateRepository) {
    this.#ports = ports;
    this.#repository = repository;
  }

  get all(): readonly Job[] {
    return this.#repository.state.jobs;
  }

  listActive(): Job[] {
    return this.all.filter(isActiveJob);
  }

  listExtracted(): Job[] {
    return this.all.filter((job) => !isActiveJob(job));
  }

  listByRun(runId: string): Job[] {
    return this.all.filter((job) => job.runId === runId);
  }

  /** Lists the property jobs of all jobs, except the skipped ones. */
  listPropertyJobs(): PropertyJob[] {
    return this.all.flatMap((job) => job.propertyJobs).filter(({ outcome }) => outcome !== 'skipped');
  }

  /** Turns stored run requests into jobs. The jobs are saved before the requests are deleted, so a crash loses none. */
  async admitRequests(): Promise<void> {
    const { store } = this.#ports;
    const requestKeys = await listRunRequestKeys(store);
    if (requestKeys.length === 0) return;
    for (const key of requestKeys) {
      const request = await readRunRequest(store, key);
      if (request && this.listByRun(request.runId).length === 0) this.#addJobs(request);
    }
    await this.#repository.save();
    await store.delete(requestKeys);
  }

  /** Moves `job` to its next phase, or removes it if `event` completes it. */
  applyEvent(job: Job, event: JobEvent): void {
    const { state } = this.#repository;
    const nextPhase = getNextPhase(job.phase, event);
    if (nextPhase === 'completed') {
      state.jobs = state.jobs.filter((otherJob) => otherJob !== job);
      return;
    }
    job.phase = nextPhase;
    if (event === 'extractionFinished') job.extractedAt = this.#ports.clock.now();
  }

  /** Adds and emits `failure`, unless `job` already has it. */
  addFailure(job: Job, failure: Failure): void {
    const isNew = addUniqueFailure(job.failures, failure);
    if (isNew) this.#ports.emit({ kind: 'failure', accountId: job.accountId, failure });
  }

  #addJobs(request: RunRequest): void {
    for (const accountId of request.accountIds) {
      const sourceNames = selectSources(this.#ports.sources, accountId, request.filter).map(({ name }) => name);
      this.#repository.state.jobs.push(createJob(request, accountId, sourceNames));
    }
  }
}
