import { toFailure } from '../../core/errors.ts';
import type { CheckResult } from '../../core/check-result.ts';

interface Check {
  name: string;
  /** Resolves to the result's `detail`. */
  run(): Promise<string>;
}

/**
 * Runs `checks` in order and stops at the first failure, because each depends on the earlier ones. `getFix` can
 * override the error's own fix.
 */
export async function runChecksInOrder(
  checks: readonly Check[],
  getFix?: (error: unknown) => string | undefined,
): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const check of checks) {
    try {
      results.push({ name: check.name, detail: await check.run() });
    } catch (error) {
      const { message, fix } = toFailure(error);
      results.push({ name: check.name, failure: { message, fix: getFix?.(error) ?? fix } });
      break;
    }
  }
  return results;
}
