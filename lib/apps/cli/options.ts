import { loadConfig } from '../../config/load.ts';
import { DATE_FORMAT_FIX, parseDateInput } from '../../core/date-input.ts';
import type { Day } from '../../core/dates.ts';
import { UsageError } from '../../core/errors.ts';
import type { Deployment } from '../../operations/deployment.ts';
import { printMessage } from './stdio.ts';

/** The flags that every command accepts. */
export interface CommonOptions {
  config: string;
  aws?: boolean;
}

export async function openDeployment({ config: configPath, aws }: CommonOptions): Promise<Deployment> {
  if (aws) {
    const { createAwsDeployment } = await import('../../compose/aws.ts');
    return createAwsDeployment(loadConfig(configPath), process.env, (message) => printMessage(`warning: ${message}`));
  }
  const { createLocalDeployment } = await import('../../compose/local.ts');
  return createLocalDeployment(loadConfig(configPath), process.env);
}

export { selectAccounts } from '../../core/account-selection.ts';

/** A month means its last day for `--to`, and otherwise its first. */
export function parseDayOption(flag: string, value: string | undefined): Day | undefined {
  if (value === undefined) return undefined;
  const range = parseDateInput(value);
  if (!range) throw new UsageError(`${flag} "${value}" is not a date.`, DATE_FORMAT_FIX);
  return flag === '--to' ? range.to : range.from;
}
