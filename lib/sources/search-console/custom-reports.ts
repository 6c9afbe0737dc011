// Converts a custom report's settings to a report record.
import { UsageError } from '../../core/errors.ts';
import { type AnalyticsReportSettings, dimensions, isAnalyticsReport, type SearchConsoleConfig } from './config.ts';
import { formatFilter } from './predicate/filters.ts';
import { parsePredicate, type Predicate } from './predicate/index.ts';
import {
  getRejectionReason,
  getSearchTypeRejectionReason,
  isAggregatedByPage,
  type QuerySpec,
  usesDimension,
} from './query-spec.ts';
import { type AnalyticsReport, buildBreakdownReport } from './reports.ts';

/** Throws a UsageError if Google rejects the query, for all search types or for one that `predicate` names. */
export function toQuerySpec(predicate: Predicate): QuerySpec {
  const { filters, aggregationType, scope, searchTypes } = predicate;
  const query: QuerySpec = {
    dimensions: dimensions.filter((dimension) => predicate.dimensions.includes(dimension)),
    filters,
    aggregationType,
    scope: scope === 'overall' ? undefined : scope,
    searchTypes,
  };
  const searchTypeReasons = searchTypes?.map((searchType) => getSearchTypeRejectionReason(query, searchType));
  const rejectionReason = getRejectionReason(query) ?? searchTypeReasons?.find(Boolean);
  if (rejectionReason) throw new UsageError(rejectionReason, 'Remove one of the two conflicting settings.');
  return query;
}

/**
 * Formats `query` as a canonical predicate. The catalog stores it and compares it on every run, so its spelling must
 * not change. It omits search types and accounts, which add rows without changing their meaning.
 */
function formatDefinition(query: QuerySpec): string {
  const filterConditions = [...new Set(query.filters?.map(formatFilter))].toSorted();
  const conditions = [`dimensions = '${['date', ...query.dimensions].join()}'`, ...filterConditions];
  if (isAggregatedByPage(query) && !usesDimension(query, 'page')) conditions.push("aggregationType = 'byPage'");
  if (query.scope) conditions.push(`scope = '${query.scope}'`);
  return conditions.join(' AND ');
}

/** Throws a UsageError if `settings` are invalid. */
export function buildCustomReport(settings: AnalyticsReportSettings): AnalyticsReport {
  const predicate = parsePredicate(settings.where);
  if (predicate.from || predicate.to || predicate.dataState) {
    const field = predicate.dataState ? 'dataState' : 'start_end_date';
    throw new UsageError(
      `A custom report takes no ${field}: it covers the same days as the account's other reports.`,
      "Set the account's `startDate` or `dataState`, or read a range once with `searchlode fetch`.",
    );
  }
  if ((settings.searchTypes && predicate.searchTypes) || (settings.aggregationType && predicate.aggregationType)) {
    throw new UsageError(
      '`searchTypes` or `aggregationType` is given twice, as a key and in `where`.',
      'Remove either the key or the condition.',
    );
  }
  const query = toQuerySpec({
    ...predicate,
    dimensions: [...(settings.dimensions ?? []), ...predicate.dimensions],
    searchTypes: settings.searchTypes ?? predicate.searchTypes,
    aggregationType: settings.aggregationType ?? predicate.aggregationType,
  });
  if (query.dimensions.length > 1 && query.dimensions.includes('searchAppearance')) {
    throw new UsageError(
      'Google cannot group by searchAppearance together with another dimension.',
      "Define a report for each value, with `where: searchAppearance = 'VIDEO'`. gsc_by_appearance lists the values.",
    );
  }
  const definition = formatDefinition(query);
  const { name, accounts } = settings;
  return buildBreakdownReport({ name, description: `A custom report: ${definition}`, query, definition, accounts });
}

export const buildCustomReports = ({ customReports }: SearchConsoleConfig): AnalyticsReport[] =>
  customReports.filter(isAnalyticsReport).map(buildCustomReport);
