import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { DayRange } from '../../core/dates.ts';
import { getErrorMessage, UsageError } from '../../core/errors.ts';
import type { Deployment } from '../../operations/deployment.ts';
import type { ReportRequest } from '../../operations/html-reports.ts';
import { renderReport } from './render-report.ts';

export interface ReportOptions extends ReportRequest {
  /** The path of the HTML file. */
  out: string;
}

/** Writes a self-contained HTML report, and returns its period and its number of sites. */
export async function writeReport(
  { config, warehouse, clock }: Pick<Deployment, 'config' | 'warehouse' | 'clock'>,
  { out, ...request }: ReportOptions,
): Promise<DayRange & { siteCount: number }> {
  if (!warehouse) {
    throw new UsageError(
      'A report requires a warehouse, but this stack is configured with `redshift: none`.',
      'Omit --aws to use the local warehouse.',
    );
  }
  await using session = await warehouse.openReader();
  const context = { session, dialect: warehouse.dialect, config };
  const { html, period, siteCount } = await renderReport(context, request, clock.now());
  try {
    await mkdir(dirname(out), { recursive: true });
    await writeFile(out, html);
  } catch (error) {
    throw new UsageError(
      `Cannot write ${out}: ${getErrorMessage(error)}`,
      'Set --out to a file path in a writable directory.',
    );
  }
  return { from: period.from, to: period.to, siteCount };
}
