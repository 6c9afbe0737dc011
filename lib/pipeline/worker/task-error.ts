import {
  BudgetExhaustedError,
  CredentialsError,
  isDiskFull,
  PermanentError,
  QuotaError,
  toFailure,
} from '../../core/errors.ts';
import type { TaskError } from '../../core/task.ts';

/** Returns undefined for an exhausted budget, which ends a task early but is not a failure. */
export function toTaskError(error: unknown): TaskError | undefined {
  if (error instanceof BudgetExhaustedError) return undefined;
  const failure = toFailure(error);
  if (error instanceof QuotaError) {
    return { kind: 'quota', failure, quota: error.quota, retryDelaysMs: error.retryDelaysMs };
  }
  if (error instanceof PermanentError) return { kind: 'permanent', failure, scope: error.scope };
  // A full disk would also fail every other task of the login.
  if (error instanceof CredentialsError || isDiskFull(error)) return { kind: 'permanent', failure, scope: 'login' };
  return { kind: 'transient', failure };
}
