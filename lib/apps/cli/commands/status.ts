import { loadStatus } from '../../../operations/status.ts';
import { ExitCode } from '../exit-codes.ts';
import { formatJsonDocument } from '../format.ts';
import { serializeStatus } from '../json-output.ts';
import { type CommonOptions, openDeployment, selectAccounts } from '../options.ts';
import { formatStatus, isHealthy, type StatusFormatOptions } from '../status-output.ts';
import { printOutput } from '../stdio.ts';

interface StatusOptions extends CommonOptions, StatusFormatOptions {
  account?: string;
  json?: boolean;
  check?: boolean;
}

export async function runCommand(options: StatusOptions): Promise<ExitCode> {
  const deployment = await openDeployment(options);
  selectAccounts(deployment.config, options.account);
  const status = await loadStatus(deployment, options.account);
  await printOutput(options.json ? [formatJsonDocument(serializeStatus(status))] : formatStatus(status, options));
  return options.check && !isHealthy(status) ? ExitCode.failure : ExitCode.success;
}
