// Reads which days a dataset holds, and for which site.
import { BULK_EXPORT_COLUMNS, BULK_EXPORT_TABLES, type BulkExportTableKey } from '../../../core/bulk-export.ts';
import type { BigQueryApi, TableSelection } from './api.ts';
import type { ExportEpochs } from './state.ts';

const LOG_COLUMNS = ['namespace', 'data_date', 'epoch_version'] as const;
const TABLE_KEYS = Object.keys(BULK_EXPORT_TABLES) as BulkExportTableKey[];

export type LogSelection = TableSelection<(typeof LOG_COLUMNS)[number]>;

export const selectLogColumns = (api: BigQueryApi): Promise<LogSelection> =>
  api.selectColumns('ExportLog', LOG_COLUMNS);

export async function readEpochs(api: BigQueryApi, selection: LogSelection): Promise<ExportEpochs> {
  const epochs: ExportEpochs = { site: {}, url: {} };
  const columnIndexes = LOG_COLUMNS.map((column) => selection.columns.indexOf(column));
  await api.readTable(selection, (rows) => {
    for (const row of rows) {
      const [namespace, date, epoch] = columnIndexes.map((index) => row.f[index]!.v);
      const tableKey = TABLE_KEYS.find((key) => BULK_EXPORT_TABLES[key].name === namespace?.toLowerCase());
      if (tableKey && date) epochs[tableKey][date] = Math.max(epochs[tableKey][date] ?? 0, Number(epoch));
    }
  });
  return epochs;
}

/** Returns undefined while the export has no rows. A dataset holds the export of one site. */
export async function readExportedSite(api: BigQueryApi, epochs: ExportEpochs): Promise<string | undefined> {
  for (const tableKey of TABLE_KEYS) {
    if (Object.keys(epochs[tableKey]).length === 0) continue;
    const selection = { tableName: BULK_EXPORT_TABLES[tableKey].name, columns: [BULK_EXPORT_COLUMNS.site] };
    const { rows } = await api.readPage(selection, 0, 1);
    const site = rows[0]?.f[0]!.v;
    if (site) return site;
  }
  return undefined;
}
