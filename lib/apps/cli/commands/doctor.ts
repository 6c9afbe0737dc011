import type { CheckResult } from '../../../core/check-result.ts';
import { type DiagnosticSection, runDiagnostics } from '../../../operations/doctor.ts';
import { ExitCode } from '../exit-codes.ts';
import { escapeControlCharacters, formatJsonDocument } from '../format.ts';
import { serializeDiagnostics } from '../json-output.ts';
import { type CommonOptions, openDeployment, selectAccounts } from '../options.ts';

interface DoctorOptions extends CommonOptions {
  account?: string;
  json?: boolean;
}

function indentContinuationLines(text: string): string {
  return text.split('\n').map(escapeControlCharacters).join('\n        ');
}

function formatCheck({ name, detail, failure, warning }: CheckResult): string {
  const problem = failure ?? warning;
  const label = failure ? 'FAIL' : 'warn';
  if (problem) return `  ${label}  ${indentContinuationLines(`${name}: ${problem.message}\nfix: ${problem.fix}`)}\n`;
  return `  ok    ${indentContinuationLines(detail ? `${name}: ${detail}` : name)}\n`;
}

export async function runCommand(options: DoctorOptions): Promise<ExitCode> {
  const deployment = await openDeployment(options);
  const accountIds = selectAccounts(deployment.config, options.account).map(({ id }) => id);

  const sections: DiagnosticSection[] = [];
  for (const pendingSection of runDiagnostics(deployment, options.config, accountIds)) {
    const section = await pendingSection;
    sections.push(section);
    if (!options.json) process.stdout.write(`${section.title}\n${section.checks.map(formatCheck).join('')}`);
  }
  const checks = sections.flatMap((section) => section.checks);
  const failedCount = checks.filter(({ failure }) => failure).length;
  const summary =
    failedCount > 0 ? `${failedCount} of ${checks.length} checks failed.` : `All ${checks.length} checks passed.`;
  process.stdout.write(options.json ? formatJsonDocument(serializeDiagnostics(sections)) : `\n${summary}\n`);
  return failedCount > 0 ? ExitCode.failure : ExitCode.success;
}
