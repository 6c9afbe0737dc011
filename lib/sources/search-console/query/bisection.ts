import type { ApiRow } from '../api.ts';
import { type DimensionFilter, isTextDimension, type QuerySpec } from '../query-spec.ts';

const SAMPLE_SIZE = 500;
const CANDIDATE_CHARACTERS = 'abcdefghijklmnopqrstuvwxyz0123456789';

/**
 * Returns the filter and its negation that split `rows` most evenly, or undefined if none splits them. Both are on a
 * dimension that the query already groups by, so together they omit no row and change no metric.
 */
export function findBisectingFilters(
  { dimensions }: QuerySpec,
  rows: readonly ApiRow[],
): [DimensionFilter, DimensionFilter] | undefined {
  const sampleInterval = Math.ceil(rows.length / SAMPLE_SIZE);
  const sampleRows = rows.filter((_, index) => index % sampleInterval === 0);
  let bestFilters: [DimensionFilter, DimensionFilter] | undefined;
  let lowestImbalance = 0.5;
  for (const [dimensionIndex, dimension] of dimensions.entries()) {
    const isText = isTextDimension(dimension);
    if (!isText && dimension !== 'country' && dimension !== 'device') continue;
    const values = sampleRows.map(({ keys }) => keys[dimensionIndex + 1] ?? '');
    for (const expression of new Set(isText ? CANDIDATE_CHARACTERS : values)) {
      const matchCount = values.filter((value) => (isText ? value.includes(expression) : value === expression)).length;
      const imbalance = Math.abs(matchCount / values.length - 0.5);
      if (imbalance >= lowestImbalance) continue;
      lowestImbalance = imbalance;
      bestFilters = [
        { dimension, expression, operator: isText ? 'contains' : 'equals' },
        { dimension, expression, operator: isText ? 'notContains' : 'notEquals' },
      ];
    }
  }
  return bestFilters;
}
