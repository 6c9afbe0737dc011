import type { DayRange } from '../calendar.ts';
import type { Faults } from '../faults.ts';
import { assertKnownFields, createBadRequestError } from '../http.ts';
import type { SearchType } from '../specs.ts';
import { parseFilterGroups } from './filters.ts';
import type { CompiledFilter } from './filters.ts';
import {
  DIMENSIONS,
  parseDateField,
  parseEnumField,
  parseIntegerField,
  parseListField,
  toConstantCase,
} from './request-fields.ts';
import type { Dimension } from './request-fields.ts';

export const SEARCH_TYPES: SearchType[] = ['web', 'image', 'video', 'news', 'discover', 'googleNews', 'webMultimodal'];

const AI_SEARCH_TYPES: SearchType[] = ['web', 'webMultimodal', 'discover'];
const AGGREGATION_TYPES = ['auto', 'byPage', 'byProperty', 'byNewsShowcasePanel'] as const;
const DATA_STATES = ['final', 'all', 'hourly_all'] as const;
const REQUEST_FIELDS = [
  'startDate',
  'endDate',
  'dimensions',
  'type',
  'searchType',
  'dimensionFilterGroups',
  'aggregationType',
  'dataState',
  'rowLimit',
  'startRow',
  'scope',
];

/** The part of a query that determines the rows of one day. */
export interface DayQuery {
  searchType: SearchType;
  dimensions: Dimension[];
  filters: CompiledFilter[];
  /** The dimensions that the query groups or filters by. */
  referencedDimensions: Dimension[];
  aggregatesByPage: boolean;
  hasAiScope: boolean;
  /** Equal for queries that return the same rows from the same facts. */
  cacheKey: string;
}

export interface AnalyticsQuery extends DayQuery, DayRange {
  dataState: (typeof DATA_STATES)[number];
  rowLimit: number;
  startRow: number;
  /** Whether it groups by `date` alone, with a filter or `byPage`, as the control total of a breakdown does. */
  isControlTotal: boolean;
}

export function isFeed(searchType: SearchType): boolean {
  return searchType === 'discover' || searchType === 'googleNews';
}

export function hasQueries(searchType: SearchType): boolean {
  return !isFeed(searchType) && searchType !== 'webMultimodal';
}

/** `featureName` is the search type or scope that does not support `dimension`. */
function assertDimensionUnused(query: DayQuery, dimension: Dimension, featureName: string): void {
  if (!query.referencedDimensions.includes(dimension)) return;
  const usage = query.dimensions.includes(dimension) ? 'grouped' : 'filtered';
  throw createBadRequestError(`Request for ${toConstantCase(featureName)} cannot be ${usage} by ${dimension}`);
}

function assertValidCombination(query: DayQuery, aggregationType: string): void {
  const { searchType, dimensions, referencedDimensions, filters, hasAiScope } = query;
  if (new Set(dimensions).size < dimensions.length) {
    throw createBadRequestError('Cannot group by the same dimension twice.');
  }
  if (!hasQueries(searchType) || hasAiScope) {
    const featureName = hasAiScope ? 'generativeAi' : searchType;
    assertDimensionUnused(query, 'query', featureName);
    assertDimensionUnused(query, 'brandedClassification', featureName);
  }
  if (searchType === 'discover') assertDimensionUnused(query, 'device', searchType);
  if (hasAiScope && !AI_SEARCH_TYPES.includes(searchType)) {
    throw createBadRequestError(`Scope GENERATIVE_AI is not supported for ${toConstantCase(searchType)}.`);
  }
  const hasQueryFilter = filters.some(({ dimension }) => dimension === 'query');
  if (hasQueryFilter && referencedDimensions.includes('brandedClassification')) {
    throw createBadRequestError('Cannot use branded classification together with a query filter.');
  }
  const requiresByPage = referencedDimensions.includes('page') || isFeed(searchType);
  if (aggregationType === 'byNewsShowcasePanel' || (aggregationType === 'byProperty' && requiresByPage)) {
    throw createBadRequestError(
      `'${toConstantCase(aggregationType)}' is not a valid aggregation type in the context of the request.`,
    );
  }
}

/** Parses a Search Analytics request body. Throws a 400 `ApiError` where Google does. */
export function parseAnalyticsQuery(body: Record<string, unknown>, faults: Faults = {}): AnalyticsQuery {
  const knownFields = REQUEST_FIELDS.filter((field) => field !== 'scope' || faults.aiScope !== 'rejected');
  const knownSearchTypes = SEARCH_TYPES.filter((type) => type !== 'webMultimodal' || !faults.rejectsWebMultimodal);
  const knownDimensions = DIMENSIONS.filter(
    (dimension) => dimension !== 'brandedClassification' || !faults.rejectsBrandedClassification,
  );

  assertKnownFields(body, knownFields);
  const searchType = parseEnumField(body.type ?? body.searchType ?? 'web', knownSearchTypes, 'type');
  const dimensions = parseListField(body.dimensions, 'dimensions').map((name, index) =>
    parseEnumField(name, knownDimensions, `dimensions[${index}]`),
  );
  const filters = parseFilterGroups(body.dimensionFilterGroups, knownDimensions);
  const referencedDimensions = [...dimensions, ...filters.map(({ dimension }) => dimension)];
  const aggregationType = parseEnumField(body.aggregationType ?? 'auto', AGGREGATION_TYPES, 'aggregation_type');
  const aggregatesByPage = aggregationType === 'byPage' || referencedDimensions.includes('page') || isFeed(searchType);
  const scope = faults.aiScope === 'ignored' ? 'overall' : (body.scope ?? 'overall');
  const hasAiScope = parseEnumField(scope, ['overall', 'generativeAi'], 'scope') === 'generativeAi';
  const differsFromPlainTotal = filters.length > 0 || (aggregationType === 'byPage' && !isFeed(searchType));
  const query: AnalyticsQuery = {
    searchType,
    dimensions,
    filters,
    referencedDimensions,
    aggregatesByPage,
    hasAiScope,
    cacheKey: JSON.stringify([dimensions, filters.map(({ cacheKey }) => cacheKey), aggregatesByPage, hasAiScope]),
    firstDay: parseDateField(body.startDate, 'startDate'),
    lastDay: parseDateField(body.endDate, 'endDate'),
    dataState: parseEnumField(body.dataState ?? 'final', DATA_STATES, 'data_state'),
    rowLimit: parseIntegerField(body.rowLimit ?? 1000, 'row limit', 1, 25_000),
    startRow: parseIntegerField(body.startRow ?? 0, 'start row', 0, 2 ** 31 - 1),
    isControlTotal: dimensions.join() === 'date' && differsFromPlainTotal,
  };
  if (query.firstDay > query.lastDay) throw createBadRequestError('End date cannot be before start date.');
  if (dimensions.includes('hour') && query.dataState !== 'hourly_all') {
    throw createBadRequestError('Grouping by hour requires the HOURLY_ALL data state.');
  }
  assertValidCombination(query, aggregationType);
  return query;
}
