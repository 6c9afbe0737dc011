// The tables of a source that `searchlode import` can fill from another tool's files.
import type { Report } from './report.ts';

export const DIMENSIONS = ['page', 'query', 'country', 'device'] as const;
export type Dimension = (typeof DIMENSIONS)[number];

/** What one row of a table represents. */
export interface Grain {
  dimensions: readonly Dimension[];
  /** A search that shows two pages of a site is one impression by `property` and two by `page`. */
  aggregation: 'property' | 'page';
}

/** A warehouse table that imported rows can fill. */
export interface ImportTarget extends Grain {
  report: Report;
  searchTypes: readonly string[];
}

/** The source's definitions that an import depends on. */
export interface ImportDestination {
  targets: readonly ImportTarget[];
  searchTypes: readonly string[];
  /** The search types that have no position and no query, and always aggregate by page. */
  feedTypes: readonly string[];
  /** Returns the maximum number of rows that the API returns for one day. */
  getRowCap(grain: Grain): number;
}

/** Whether the API omits anonymised searches from a response with these dimensions. */
export function omitsAnonymizedSearches({ dimensions }: Grain): boolean {
  return dimensions.includes('query') || (dimensions.includes('page') && dimensions.length > 1);
}

/** Returns the search types for which the rows of `target` can be computed from rows in `layout`. */
export function getDerivableSearchTypes(
  layout: Grain & { isBulkExport: boolean },
  target: ImportTarget,
  feedTypes: readonly string[],
): readonly string[] {
  if (!target.dimensions.every((dimension) => layout.dimensions.includes(dimension))) return [];
  const isSummedOver = (dimension: Dimension) =>
    layout.dimensions.includes(dimension) && !target.dimensions.includes(dimension);
  // The API withholds rows from a breakdown by page or query, so the sum of such rows is less than the total.
  if (!layout.isBulkExport && (isSummedOver('page') || isSummedOver('query'))) return [];
  if (layout.aggregation === target.aggregation) return target.searchTypes;
  return target.searchTypes.filter((searchType) => feedTypes.includes(searchType));
}
