import { PACIFIC_TIME_ZONE, toZonedDay } from '../../core/dates.ts';
import { UsageError } from '../../core/errors.ts';
import { getFileColumns, type Row } from '../../core/report.ts';
import type { LiveQueryRequest, SourceDependencies } from '../../core/source.ts';
import type { QueryResult } from '../../core/warehouse.ts';
import { createUnmeteredContext } from '../../core/unmetered-context.ts';
import { countPages, listUniqueQueries, resolveEngine, type WebSearchSettings } from './config.ts';
import { webResultsReport } from './reports.ts';
import { fetchResultPages } from './search.ts';

/** Returns the queries to search for. Throws `UsageError` if there are none or they exceed `dailyRequests`. */
function selectQueries(request: LiveQueryRequest, settings: WebSearchSettings): string[] {
  const queries = request.query === undefined ? listUniqueQueries(settings) : [request.query];
  if (!queries[0]?.trim()) throw new UsageError('There is no query to search for.', 'Give --query "some words".');
  const requestCount = queries.length * countPages(settings.results);
  if (requestCount > settings.dailyRequests) {
    throw new UsageError(
      `The listed queries take ${requestCount} requests, and \`dailyRequests\` is ${settings.dailyRequests}.`,
      'Search for one with --query, or raise `dailyRequests`.',
    );
  }
  return queries;
}

export async function executeLiveQuery(
  request: LiveQueryRequest,
  settings: WebSearchSettings | undefined,
  dependencies: SourceDependencies,
): Promise<QueryResult> {
  if (!settings) {
    throw new UsageError(
      `The account "${request.accountId}" has no search engine.`,
      'Add `webSearch` to it, as docs/web-search.md shows, or name another with --account.',
    );
  }
  const engine = resolveEngine(settings);
  if (request.where) throw new UsageError('web-results takes no --where.', 'Give the search as --query.');
  if (request.site && request.site !== engine.id) {
    throw new UsageError(`This account's engine is ${engine.id}, not ${request.site}.`, 'Omit --site.');
  }

  const today = toZonedDay(PACIFIC_TIME_ZONE, dependencies.clock.now());
  const context = createUnmeteredContext(dependencies);
  const rows: Row[] = [];
  for (const query of selectQueries(request, settings)) {
    const searchRequest = { engine, apiKeyRef: settings.apiKey, query, maxResultCount: settings.results };
    for await (const page of fetchResultPages(searchRequest, context)) {
      rows.push(...page.rows.map((row) => [engine.id, query, today, ...row]));
    }
  }
  const columns = getFileColumns(webResultsReport).filter(({ name }) => name !== 'fetched_at');
  return { columns: columns.map(({ name, type }) => ({ name, type })), rows: [rows] };
}
