import { BULK_EXPORT_TABLES } from '../../../core/bulk-export.ts';
import type { CheckResult } from '../../../core/check-result.ts';
import { OperationError, toFailure } from '../../../core/errors.ts';
import type { SecretRef } from '../../../core/ports.ts';
import type { SourceDependencies } from '../../../core/source.ts';
import { createUnmeteredContext } from '../../../core/unmetered-context.ts';
import { BigQueryApi } from './api.ts';
import { type ExportDataset, formatDataset } from './config.ts';
import { readEpochs, readExportedSite, selectLogColumns } from './export-log.ts';
import { describeStoppedExport, STOPPED_EXPORT_FIX } from './health.ts';
import { listTableColumns } from './partition-sums.ts';

interface CheckContext extends SourceDependencies {
  credentialsRef: SecretRef;
  isSiteConfigured: (site: string) => boolean;
}

async function describeExport(dataset: ExportDataset, context: CheckContext): Promise<string> {
  const api = await BigQueryApi.open(createUnmeteredContext(context), context.credentialsRef, dataset);
  const epochs = await readEpochs(api, await selectLogColumns(api));
  const site = await readExportedSite(api, epochs);
  if (!site) return 'no day has been exported yet';
  if (!context.isSiteConfigured(site)) {
    throw new OperationError(
      `${formatDataset(dataset)} holds the export of ${site}, which this account does not read.`,
      'Add that site to `sites`, or move `bulkExport` to the account that reads it.',
    );
  }
  for (const table of Object.values(BULK_EXPORT_TABLES)) await api.selectColumns(table.name, listTableColumns(table));
  const stopDescription = describeStoppedExport(dataset, epochs, context.clock.now());
  if (stopDescription) throw new OperationError(`${stopDescription}.`, STOPPED_EXPORT_FIX);
  const days = Object.keys({ ...epochs.site, ...epochs.url }).toSorted();
  return `${site}, from ${days[0]} to ${days.at(-1)}`;
}

export async function checkBulkExport(dataset: ExportDataset, context: CheckContext): Promise<CheckResult> {
  const name = `Bulk export ${formatDataset(dataset)}`;
  try {
    return { name, detail: await describeExport(dataset, context) };
  } catch (error) {
    return { name, failure: toFailure(error) };
  }
}
