// `searchlode fetch`: queries that store nothing.
import { Readable } from 'node:stream';
import pLimit from 'p-limit';
import { suggestProperty } from '../../../core/config-schemas.ts';
import { PermanentError, toFailure, TransientError, UsageError } from '../../../core/errors.ts';
import type { SecretRef } from '../../../core/ports.ts';
import { isSameName, resolvePropertyName } from '../../../core/property-names.ts';
import type { Cell } from '../../../core/report.ts';
import type { LiveQueryRequest, SourceDependencies } from '../../../core/source.ts';
import type { QueryResult } from '../../../core/warehouse.ts';
import { createUnmeteredContext } from '../../../core/unmetered-context.ts';
import { retryAfterRateLimit } from '../../../core/rate-limit-retry.ts';
import { type AnalyticsApi, SearchConsoleApi } from '../api.ts';
import type { SearchConsoleSettings } from '../config.ts';
import { sitemapsReport, sitesReport } from '../reports.ts';
import { fetchSitemapRows } from '../sitemaps.ts';
import { getPermissionLevel, isSiteConfigured, selectSites } from '../sites.ts';
import type { SiteList } from '../types.ts';
import { createNarrowingApi } from './narrowing-api.ts';
import { MAX_CONCURRENT_REQUESTS } from './range-reader.ts';
import { type NoticeHandler, type PartitionReader, planAnalyticsQuery } from './search-analytics.ts';

const SITE_URL_COLUMN = { name: 'site_url', type: 'text' } as const;

interface Partition {
  site: string;
  read: PartitionReader;
}

const buildUnknownSiteError = ({ site = '', accountId }: LiveQueryRequest, knownSites: string[]): UsageError =>
  new UsageError(`The account "${accountId}" has no site "${site}".`, suggestProperty(site, knownSites));

function validateRequest({ entity, query, where }: LiveQueryRequest): void {
  if (query !== undefined) {
    throw new UsageError(`${entity} takes no --query.`, `For search-analytics, write --where "query = '…'".`);
  }
  if (where && entity !== 'search-analytics') {
    throw new UsageError(`Google cannot filter ${entity}, so it takes no --where.`, 'Choose a site with --site.');
  }
}

/** Includes unverified sites, since their permission level shows why they are not synced. */
function buildSitesResult(
  request: LiveQueryRequest,
  settings: SearchConsoleSettings,
  { label, properties }: SiteList,
  emitNotice: NoticeHandler,
): QueryResult {
  const accountSites = properties.filter(({ id }) => isSiteConfigured(settings, id));
  const knownSites = accountSites.map(({ id }) => id);
  const requestedSite = request.site && resolvePropertyName(request.site, knownSites);
  if (request.site && !requestedSite) throw buildUnknownSiteError(request, knownSites);
  const requestedSites = accountSites.filter(({ id }) => id === (requestedSite ?? id));
  const excludedCount = properties.length - accountSites.length;
  if (!request.site && excludedCount > 0) {
    emitNotice(`${label} sees ${excludedCount} more, outside this account.`, 'To list them, add them to its `sites`.');
  }
  const rows = requestedSites.map((site) => [site.id, getPermissionLevel(site)]);
  return { columns: [SITE_URL_COLUMN, ...sitesReport.columns], rows: [rows] };
}

/** Returns the sites to query, and reports the requested sites that the login cannot read. */
function resolveSites(request: LiveQueryRequest, settings: SearchConsoleSettings, siteList: SiteList): string[] {
  const { site, onNotice } = request;
  const { properties, failures } = selectSites(settings, siteList);
  const readableSites = properties.map(({ id }) => id);
  const relevantFailures = failures.filter(({ property = '' }) => !site || isSameName(site, property));
  const requestedSite = site && resolvePropertyName(site, readableSites);
  if (site && !requestedSite && relevantFailures.length === 0) {
    throw buildUnknownSiteError(request, readableSites);
  }
  for (const failure of relevantFailures) onNotice?.('error', failure);
  return readableSites.filter((id) => !site || id === requestedSite);
}

/** Starts partitions concurrently and yields their rows in order. A failure that concerns one site is only reported. */
async function* readPartitions(partitions: Partition[], { onNotice }: LiveQueryRequest): AsyncGenerator<Cell[][]> {
  function reportOrRethrow(error: unknown, site: string): void {
    const isSiteFailure =
      error instanceof TransientError || (error instanceof PermanentError && error.scope !== 'login');
    if (!onNotice || !isSiteFailure) throw error;
    onNotice('error', { ...toFailure(error), property: site });
  }

  async function startPartition({ site, read }: Partition) {
    try {
      return { site, chunks: await read() };
    } catch (error) {
      reportOrRethrow(error, site);
      return { site, chunks: [] };
    }
  }

  const startedPartitions: AsyncIterable<Awaited<ReturnType<typeof startPartition>>> = Readable.from(partitions).map(
    startPartition,
    { concurrency: MAX_CONCURRENT_REQUESTS },
  );
  for await (const { site, chunks } of startedPartitions) {
    try {
      yield* chunks;
    } catch (error) {
      reportOrRethrow(error, site);
    }
  }
}

export async function executeLiveQuery(
  request: LiveQueryRequest,
  credentialsRef: SecretRef,
  settings: SearchConsoleSettings,
  dependencies: SourceDependencies,
): Promise<QueryResult> {
  validateRequest(request);
  const { entity, onNotice } = request;
  const { clock } = dependencies;
  const emitNotice: NoticeHandler = (message, fix) => onNotice?.('note', { code: 'Note', message, fix });
  const analyticsPlan =
    entity === 'search-analytics' ? planAnalyticsQuery(request, settings, clock.now(), emitNotice) : undefined;

  const limitConcurrency = pLimit(MAX_CONCURRENT_REQUESTS);
  const emitDelayNotice = ({ message }: Error) =>
    emitNotice(message, 'No action is needed: the request is retried in a minute.');
  const withRetry = <T>(sendRequest: () => Promise<T>): Promise<T> =>
    limitConcurrency(() => retryAfterRateLimit(clock, sendRequest, emitDelayNotice));
  const api = await SearchConsoleApi.open(createUnmeteredContext(dependencies), credentialsRef);
  const siteList = await withRetry(() => api.listSites());
  if (entity === 'sites') return buildSitesResult(request, settings, siteList, emitNotice);

  const sites = resolveSites(request, settings, siteList);
  if (analyticsPlan) {
    analyticsPlan.emitRangeNotices();
    const retryingApi: AnalyticsApi = {
      queryAnalytics: (...args) => withRetry(() => api.queryAnalytics(...args)),
    };
    const partitions = sites.flatMap((site) =>
      analyticsPlan.createPartitionReaders(createNarrowingApi(retryingApi), site).map((read) => ({ site, read })),
    );
    return { columns: analyticsPlan.columns, rows: readPartitions(partitions, request) };
  }

  async function readSitemaps(site: string): Promise<Cell[][][]> {
    const rows = await withRetry(() => fetchSitemapRows(api, site));
    return [rows.map((row) => [site, ...row])];
  }
  const partitions = sites.map((site) => ({ site, read: () => readSitemaps(site) }));
  return { columns: [SITE_URL_COLUMN, ...sitemapsReport.columns], rows: readPartitions(partitions, request) };
}
