import { DIMENSIONS, type ImportDestination, type ImportTarget } from '../../core/import-destination.ts';
import { searchTypes } from './config.ts';
import { adaptQueryToSearchType, getDailyRowCap, isFeedSearchType } from './query-spec.ts';
import type { AnalyticsReport } from './reports.ts';

const IMPORTABLE_STANDARD_REPORTS = ['totals', 'by_country_device', 'by_page', 'by_query', 'detail'];

/** Returns undefined for a report with a filter or a scope, because imported rows do not show which searches match it. */
function toImportTarget(report: AnalyticsReport): ImportTarget | undefined {
  const { query } = report;
  const isCustom = report.definition !== undefined;
  if (!isCustom && !IMPORTABLE_STANDARD_REPORTS.includes(report.name)) return undefined;
  const dimensions = DIMENSIONS.filter((dimension) => query.dimensions.includes(dimension));
  if (dimensions.length !== query.dimensions.length || query.filters?.length || query.scope) return undefined;
  return {
    report,
    dimensions,
    aggregation: dimensions.includes('page') || query.aggregationType === 'byPage' ? 'page' : 'property',
    searchTypes: searchTypes.filter((searchType) => adaptQueryToSearchType(query, searchType)),
  };
}

export function buildImportDestination(reports: readonly AnalyticsReport[]): ImportDestination {
  return {
    targets: reports.flatMap((report) => toImportTarget(report) ?? []),
    searchTypes,
    feedTypes: searchTypes.filter(isFeedSearchType),
    getRowCap: ({ dimensions, aggregation }) =>
      getDailyRowCap({
        dimensions: [...dimensions],
        aggregationType: aggregation === 'page' ? 'byPage' : 'byProperty',
      }),
  };
}
