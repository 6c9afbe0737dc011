/** The extent of a permanent failure: no task inside this scope is retried in the same run. */
export type ErrorScope = 'login' | 'property' | 'stream';

/** An error as plain data that is safe to log, store and send. */
export interface Failure {
  /** A stable public identifier, such as `SearchlodeError.code`. */
  code: string;
  message: string;
  fix: string;
  property?: string;
  table?: string;
  variant?: string;
}

/**
 * Callers branch on the class, never on `message`. Build `message` from selected fields only: a raw HTTP error can
 * contain a token.
 */
export abstract class SearchlodeError extends Error {
  /** Appears in completions, logs and `--json` output, so it must not change when a class is renamed. */
  abstract readonly code: string;
  /** The action that resolves the error. */
  readonly fix: string;

  constructor(message: string, fix: string) {
    super(message);
    this.fix = fix;
  }

  override get name(): string {
    return this.code;
  }
}

/** An invalid config, flag, payload or input file. The command line exits with status 2. */
export class UsageError extends SearchlodeError {
  override readonly code: string = 'UsageError';
}

/** A valid operation failed. The command line exits with status 1. */
export class OperationError extends SearchlodeError {
  override readonly code: string = 'OperationError';
}

/** A credentials file or secret is missing or malformed. */
export class CredentialsError extends UsageError {
  override readonly code = 'CredentialsError';
}

/** The provider rejected a request, and a retry would fail in the same way. */
export class PermanentError extends SearchlodeError {
  override readonly code: string = 'RefusedError';
  readonly scope: ErrorScope;

  constructor(scope: ErrorScope, message: string, fix: string) {
    super(message, fix);
    this.scope = scope;
  }
}

/** The login was revoked or has expired. */
export class SignInError extends PermanentError {
  override readonly code = 'SignInError';

  constructor(message: string, fix: string) {
    super('login', message, fix);
  }
}

/** The provider does not offer this stream for this property. The run records a notice and still succeeds. */
export class UnavailableError extends PermanentError {
  override readonly code = 'UnavailableError';

  constructor(message: string) {
    super('stream', message, 'No action is needed: the next run repeats the request.');
  }
}

/** A server error, a timeout or a malformed response. */
export class TransientError extends SearchlodeError {
  override readonly code = 'TransientError';

  constructor(message: string) {
    super(message, 'Run again later: only what is missing is fetched.');
  }
}

export class QuotaError extends SearchlodeError {
  override readonly code = 'QuotaError';
  /** The `name` of one of the task's quotas. */
  readonly quota: string;
  /** The pause after the first, second, … consecutive rejection. Empty if the rate limiter should choose it. */
  readonly retryDelaysMs: number[];

  constructor(quota: string, message: string, retryDelaysMs: number[] = []) {
    super(message, 'Wait for the quota, or stop other programs that use it.');
    this.quota = quota;
    this.retryDelaysMs = retryDelaysMs;
  }
}

/** The warehouse rejected a delivery's content or cannot find its files. Other deliveries can still load. */
export class DataError extends SearchlodeError {
  override readonly code = 'DataError';
}

// The next three errors are control flow that the pipeline always handles, so they have no public code.

/** A task reached its request budget or its deadline. Finished days are delivered, and the rest are planned again. */
export class BudgetExhaustedError extends Error {}

/** The precondition of `ObjectStore.putIfMatch` failed. */
export class ConflictError extends Error {}

/** No worker is available. This is backpressure, and does not count as a failed attempt. */
export class ThrottledError extends Error {}

/**
 * If a disposal throws after the body of a `using` block has thrown, the result is a `SuppressedError` with a generic
 * message. Returns the body's error, which is the cause; any other value is returned as it is.
 */
export const unwrapSuppressedError = (error: unknown): unknown =>
  error instanceof SuppressedError ? unwrapSuppressedError(error.suppressed) : error;

export function getErrorMessage(thrownValue: unknown): string {
  const error = unwrapSuppressedError(thrownValue);
  return Error.isError(error) ? error.message : String(error);
}

/** Whether `error` is a Node.js or library error with this `code`. */
export const hasErrorCode = (error: unknown, code: string): boolean =>
  Error.isError(error) && 'code' in error && error.code === code;

/** Matches on the message, because DuckDB forwards the operating system's text without an error code. */
export const isDiskFull = (error: unknown): boolean =>
  /no space left|not enough space|disk quota exceeded/i.test(getErrorMessage(error));

export function toFailure(thrownValue: unknown): Failure {
  const error = unwrapSuppressedError(thrownValue);
  if (error instanceof SearchlodeError) return { code: error.code, message: error.message, fix: error.fix };
  const fix = isDiskFull(error)
    ? 'Free some disk space, then run again: nothing is lost.'
    : 'Run again: only what is missing is fetched.';
  return { code: 'UnexpectedError', message: getErrorMessage(error), fix };
}

/** For a reader who may see only one account: the text of a failure can name other accounts and their properties. */
export const removeFailureDetails = ({ code, table, variant }: Failure): Failure => ({
  code,
  message: table ? `${code} in ${table}.` : `${code}.`,
  fix: 'The operator can see the details with `searchlode status`.',
  table,
  variant,
});
