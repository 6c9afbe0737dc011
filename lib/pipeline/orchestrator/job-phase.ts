// The job state machine. `JobPhase` describes each phase.
import type { Job, JobPhase } from '../../core/run-state.ts';

export type JobEvent =
  | 'discoveryFinished'
  | 'extractionFinished'
  | 'loadRequested'
  /** The load request ended, and the job's row in `sync_runs` needs no correction or cannot be loaded. */
  | 'loadFinished'
  /** The load succeeded, but added failures that the job's loaded row in `sync_runs` does not include. */
  | 'loadAddedFailures'
  /** The deployment has no warehouse. */
  | 'loadSkipped';

/** A completed job is removed from the run state, so `completed` is not a `JobPhase`. */
export type NextJobPhase = JobPhase | 'completed';

const TRANSITIONS: Record<JobPhase, Partial<Record<JobEvent, NextJobPhase>>> = {
  discovering: { discoveryFinished: 'extracting' },
  extracting: { extractionFinished: 'awaitingLoad' },
  awaitingLoad: { loadRequested: 'loading', loadSkipped: 'completed' },
  loading: { loadFinished: 'completed', loadAddedFailures: 'recordingRun', loadSkipped: 'completed' },
  // The row is corrected at most once, so that a job ends even if every load adds a failure.
  recordingRun: {
    loadRequested: 'recordingRun',
    loadFinished: 'completed',
    loadAddedFailures: 'completed',
    loadSkipped: 'completed',
  },
};

/** Throws if `event` cannot occur in `phase`, which indicates a bug. */
export function getNextPhase(phase: JobPhase, event: JobEvent): NextJobPhase {
  const nextPhase = TRANSITIONS[phase][event];
  if (!nextPhase) throw new Error(`The job event "${event}" is invalid in the phase "${phase}".`);
  return nextPhase;
}

/** Whether `job` may still dispatch tasks or scan the archive. */
export const isActiveJob = ({ phase }: Pick<Job, 'phase'>): boolean =>
  phase === 'discovering' || phase === 'extracting';
