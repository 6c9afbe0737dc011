// node bulk-export-reader.ts worker|fetch: reads the partition that input.json names, as a worker or without summing.
import { readFileSync } from 'node:fs';
import { createConnectors } from '../../lib/compose/sources.ts';
import { parseConfig } from '../../lib/config/parse.ts';
import { BULK_EXPORT_TABLES } from '../../lib/core/bulk-export.ts';
import { systemClock } from '../../lib/core/clock.ts';
import { HOUR } from '../../lib/core/dates.ts';
import { executeTask } from '../../lib/pipeline/worker/extract.ts';
import { FileSystemStore } from '../../lib/runtimes/local/store.ts';
import { createProviderFetch } from '../../lib/sources/endpoints.ts';
import { createUnmeteredContext } from '../../lib/core/unmetered-context.ts';
import { BigQueryApi } from '../../lib/sources/search-console/bulk-export/api.ts';
import { listTableColumns } from '../../lib/sources/search-console/bulk-export/partition-sums.ts';

const { site, dataset, apiTotals } = JSON.parse(readFileSync('input.json', 'utf8'));
const { date } = apiTotals;
const login = { file: 'google.json' };
const secrets = { describe: ({ file }) => file, read: async ({ file }) => readFileSync(file, 'utf8') };
const dependencies = { secrets, clock: systemClock, fetch: createProviderFetch(process.env) };

async function countRows(): Promise<number> {
  const api = await BigQueryApi.open(createUnmeteredContext(dependencies), login, dataset);
  const selection = await api.selectColumns(BULK_EXPORT_TABLES.url.name, listTableColumns(BULK_EXPORT_TABLES.url));
  let rowCount = 0;
  await api.readTable({ ...selection, date }, (rows) => (rowCount += rows.length));
  return rowCount;
}

async function deliverSlices() {
  const sources = createConnectors(parseConfig({ accounts: [{ id: 'acme', credentials: login, searchConsole: {} }] }));
  const streams = ['gsc_by_page', 'gsc_detail'].map((table) => ({ table, variant: 'web' }));
  const days = [{ date, outputs: streams.map((stream) => ({ ...stream, apiTotals })), inconclusiveReads: {} }];
  const buildTask = (stream, index) => ({
    kind: 'extract',
    source: 'search-console',
    property: site,
    ...stream,
    login,
    origin: 'bulk_export',
    timestamp: Date.now() * 1000 + index,
    requestedAt: Date.now(),
    days: [date],
    storedSlices: {},
    unconfirmedReads: {},
    streamLosses: { shrunkDays: [], unreadDayCount: 0 },
    quotas: [],
    requestBudget: Infinity,
    params: { kind: 'exportTable', requestedAt: 0, dataset, tableKey: 'url', days },
  });
  const task = { ...buildTask({ table: 'gsc_totals', variant: '' }, 0), outputTasks: streams.map(buildTask) };
  const ports = { ...dependencies, sources, store: new FileSystemStore('data') };
  const { outputResults, error } = await executeTask(task, ports, Date.now() + HOUR);
  if (error) throw new Error(error.failure.message);
  return outputResults.map(({ delivery }) => delivery.slices[0]);
}

console.log(JSON.stringify(process.argv[2] === 'fetch' ? await countRows() : await deliverSlices()));
