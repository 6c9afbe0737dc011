import type { Failure } from '../../core/errors.ts';

/** docs/commands.md defines each code. */
export const ExitCode = {
  success: 0,
  failure: 1,
  usage: 2,
  /** EX_TEMPFAIL in sysexits.h. */
  quotaPause: 75,
} as const;
export type ExitCode = (typeof ExitCode)[keyof typeof ExitCode];

const USAGE_FAILURE_CODES = new Set([
  'CredentialsError',
  'UsageError',
  'UnknownPropertyError',
  'AmbiguousPropertyError',
]);

interface SyncSummary {
  failures: readonly Failure[];
  /** Whether any part of the sync succeeded. */
  hasResults: boolean;
  isPausedOnQuota: boolean;
}

export function computeSyncExitCode({ failures, hasResults, isPausedOnQuota }: SyncSummary): ExitCode {
  if (failures.length === 0) return isPausedOnQuota ? ExitCode.quotaPause : ExitCode.success;
  if (!hasResults && failures.every(({ code }) => USAGE_FAILURE_CODES.has(code))) return ExitCode.usage;
  return ExitCode.failure;
}

const SIGINT_EXIT_CODE = 130;
const SIGTERM_EXIT_CODE = 143;

/** The default signal handlers skip the `exit` event, on which a staging database's directory is deleted. */
export function exitOnSignals(): void {
  process.once('SIGINT', () => process.exit(SIGINT_EXIT_CODE));
  process.once('SIGTERM', () => process.exit(SIGTERM_EXIT_CODE));
}
