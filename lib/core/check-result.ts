import type { Failure } from './errors.ts';

/** The result of one of the checks that `doctor` runs on a source or a warehouse. */
export interface CheckResult {
  name: string;
  /** Absent when the check passed. */
  failure?: Pick<Failure, 'message' | 'fix'>;
  /** Something that may be a mistake. The check still passes. */
  warning?: Pick<Failure, 'message' | 'fix'>;
  /** A summary of a check that passed. */
  detail?: string;
}
