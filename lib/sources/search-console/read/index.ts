// Executes the tasks that plan/ creates.
import { UnavailableError } from '../../../core/errors.ts';
import type { ExtractContext } from '../../../core/source.ts';
import type { DiscoverTask } from '../../../core/task.ts';
import { SearchConsoleApi } from '../api.ts';
import type { SearchType } from '../config.ts';
import { QueryRejectedError, ScopeIgnoredError } from '../errors.ts';
import { QueryClient } from '../query/client.ts';
import { createRangeSplittingApi, RangeTimeoutError } from '../query/range-splitting.ts';
import type { AnalyticsReport } from '../reports.ts';
import type { AnalyticsParams, TaskParams } from '../task-params.ts';
import type { SiteList, SiteMessage, SiteTask } from '../types.ts';
import { readBreakdown } from './breakdown.ts';
import { readEnumeratedDimension } from './enumerated-dimension.ts';
import { readInspections } from './inspections.ts';
import { readProbe } from './probe.ts';
import { buildSnapshotMessage, readSitemaps } from './snapshots.ts';

export async function discoverSites({ login, quotas }: DiscoverTask, context: ExtractContext): Promise<SiteList> {
  const api = await SearchConsoleApi.open(context, login, quotas);
  return api.listSites();
}

async function* readAnalytics(
  task: SiteTask<AnalyticsParams & TaskParams>,
  report: AnalyticsReport,
  context: ExtractContext,
): AsyncGenerator<SiteMessage> {
  const { params } = task;
  const { clock } = context;
  const searchType = task.variant as SearchType;
  const api = await SearchConsoleApi.open(context, task.login, task.quotas);
  const client = new QueryClient(
    createRangeSplittingApi(api, params.maxRangeDays),
    report.query,
    task.property,
    searchType,
  );
  try {
    if (params.kind === 'probe') yield* readProbe(client, { ...task, params }, clock.now());
    else if (params.kind === 'breakdown') yield* readBreakdown(client, { ...task, params }, clock);
    else yield* readEnumeratedDimension(client, { ...task, params }, clock.now());
  } catch (error) {
    if (error instanceof RangeTimeoutError) {
      const setAt = Math.max(clock.now(), params.requestedAt);
      yield { kind: 'state', streamState: { timeoutLimit: { setAt, maxRangeDays: error.maxRangeDays } } };
      return;
    }
    const isUnsupported = error instanceof QueryRejectedError || error instanceof ScopeIgnoredError;
    // Google does not yet offer the search type webMultimodal for every site.
    const mayBeUnavailable = report.mayBeUnavailable || searchType === 'webMultimodal';
    if (!isUnsupported || !mayBeUnavailable) throw error;
    throw new UnavailableError(`${report.table} is not available for the search type ${searchType}. ${error.message}`);
  }
}

export function executeTask(
  task: SiteTask<TaskParams>,
  reports: readonly AnalyticsReport[],
  context: ExtractContext,
): AsyncIterable<SiteMessage> | Iterable<SiteMessage> {
  const { params } = task;
  switch (params.kind) {
    case 'site':
      return [buildSnapshotMessage(params.date, [[params.permissionLevel]])];
    case 'sitemaps':
      return readSitemaps({ ...task, params }, context);
    case 'inspections':
      return readInspections({ ...task, params }, context);
    default: {
      const report = reports.find(({ table }) => table === task.table)!;
      return readAnalytics({ ...task, params }, report, context);
    }
  }
}
