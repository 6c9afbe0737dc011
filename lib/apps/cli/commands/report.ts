import { resolve } from 'node:path';
import { comparisonSchema } from '../../../analytics/periods.ts';
import { UsageError } from '../../../core/errors.ts';
import { refreshAccountScope } from '../../../operations/refresh-account-scope.ts';
import { writeReport } from '../../report/report.ts';
import { formatCount } from '../format.ts';
import { type CommonOptions, openDeployment, parseDayOption, selectAccounts } from '../options.ts';
import { printMessage } from '../stdio.ts';

interface ReportCommandOptions extends CommonOptions {
  account?: string;
  from?: string;
  to?: string;
  compare?: string;
  out?: string;
}

function resolveOutputPath({ out, account }: ReportCommandOptions): string {
  // The default differs by account, so that a loop over accounts cannot overwrite one client's report with another's.
  const outputPath = out ?? (account === undefined ? 'report.html' : `report-${account}.html`);
  // The file is overwritten without confirmation, so a typo must not be able to name the config, a key or the warehouse.
  if (!/\.html?$/i.test(outputPath)) {
    throw new UsageError(
      `--out ${outputPath} is not an HTML file.`,
      'End its name with .html. For a PDF, print the page from a browser.',
    );
  }
  return outputPath;
}

function validateComparison(compare: string | undefined): void {
  const { error } = comparisonSchema.optional().safeParse(compare);
  if (error) throw new UsageError('--compare is not valid.', error.issues[0]!.message);
}

export async function runCommand(options: ReportCommandOptions): Promise<void> {
  const outputPath = resolveOutputPath(options);
  const from = parseDayOption('--from', options.from);
  const to = parseDayOption('--to', options.to);
  const { account, compare } = options;
  validateComparison(compare);
  const deployment = await openDeployment(options);
  selectAccounts(deployment.config, account);
  await refreshAccountScope(deployment, account);
  const summary = await writeReport(deployment, { account, from, to, compare, out: outputPath });
  printMessage(`Reported on ${formatCount(summary.siteCount, 'site')}, from ${summary.from} to ${summary.to}.`);
  process.stdout.write(`${resolve(outputPath)}\n`);
}
