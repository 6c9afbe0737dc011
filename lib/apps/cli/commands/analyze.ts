import { ANALYSIS_PARAMETERS } from '../../../analytics/parameters.ts';
import { toQueryResult } from '../../../analytics/query-result.ts';
import { getAnalysis, parseAnalysisInput, runAnalysis } from '../../../analytics/registry.ts';
import { formatRange } from '../../../analytics/result-details.ts';
import { UsageError } from '../../../core/errors.ts';
import { refreshAccountScope } from '../../../operations/refresh-account-scope.ts';
import { escapeControlCharacters } from '../format.ts';
import { type CommonOptions, openDeployment } from '../options.ts';
import { type OutputOptions, printResult } from '../query-output.ts';
import { printMessage, printOutput } from '../stdio.ts';

const TABLE_DECIMALS = 4;

function roundFractions(row: Record<string, unknown>): Record<string, unknown> {
  const roundValue = (value: unknown) => (typeof value === 'number' ? Number(value.toFixed(TABLE_DECIMALS)) : value);
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, roundValue(value)]));
}

/** Unlike a QueryResult, JSON keeps a list as a list. */
function formatJsonRows(rows: readonly object[]): string {
  const lines = rows
    .map((row) => JSON.stringify(row))
    .map((line) => (process.stdout.isTTY ? escapeControlCharacters(line) : line));
  return rows.length === 0 ? '[]\n' : `[\n${lines.join(',\n')}\n]\n`;
}

export async function runCommand(
  options: CommonOptions & OutputOptions & { account?: string },
  name: string,
): Promise<void> {
  const analysis = getAnalysis(name);
  const input = Object.fromEntries(Object.entries(options).filter(([key]) => key in ANALYSIS_PARAMETERS));
  const limit = Number(parseAnalysisInput(analysis, input).limit);
  const deployment = await openDeployment(options);
  const { warehouse, config } = deployment;
  if (!warehouse) {
    throw new UsageError(
      'This stack has no warehouse to analyze: its config has `redshift: none`.',
      'Omit --aws to analyze the local warehouse.',
    );
  }
  await refreshAccountScope(deployment, options.account);
  await using session = await warehouse.openReader();
  const { rows, totalRowCount, period, notes } = await runAnalysis(name, input, {
    session,
    dialect: warehouse.dialect,
    config,
  });

  const { format = 'table' } = options;
  if (format === 'json') await printOutput([formatJsonRows(rows)]);
  else await printResult(toQueryResult(analysis, format === 'table' ? rows.map(roundFractions) : rows), options);
  printMessage(`Period: ${formatRange(period)}${period.previous ? `, against ${formatRange(period.previous)}` : ''}.`);
  if (totalRowCount > limit) printMessage(`The result has ${totalRowCount} rows, and --limit is ${limit}.`);
  for (const { message } of notes) printMessage(`note: ${escapeControlCharacters(message)}`);
}
