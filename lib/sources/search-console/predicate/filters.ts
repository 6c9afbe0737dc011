// Converts a clause on one dimension to a Search Analytics filter.
import { UsageError } from '../../../core/errors.ts';
import { type Clause, type Comparison, quoteString } from '../../../core/predicate/syntax.ts';
import { normalizeValue, toRegexPattern } from '../../../core/predicate/values.ts';
import type { Dimension } from '../config.ts';
import type { DimensionFilter } from '../query-spec.ts';

const MAX_EXPRESSION_LENGTH = 4096;

/** Normalizes the value of an equality, and rewrites `LIKE '%text%'` as `contains`. */
function normalizeComparison(dimension: Dimension, comparison: Comparison): Comparison {
  const { operator, value } = comparison;
  if (operator === '=') return { ...comparison, value: normalizeValue(dimension, value) };
  if (operator !== 'like') return comparison;
  const substring = /^%((?:[^%_\\]|\\.)+)%$/s.exec(value)?.[1];
  if (!substring) return comparison;
  return { ...comparison, operator: 'contains', value: substring.replaceAll(/\\(.)/gs, '$1') };
}

function buildAlternation(clause: Clause): string {
  const patterns = clause.map(toRegexPattern);
  const firstFlags = patterns[0]!.flags;
  // An inline flag in one alternative would also apply to the next, unless each alternative is a group.
  const needsGroups =
    patterns.length > 1 && patterns.some(({ flags, source }) => flags !== firstFlags || /\(\?[a-z-]+\)/i.test(source));
  const alternatives = patterns.map(({ flags, source }) => (needsGroups ? `(?${flags}:${source})` : source));
  const flagPrefix = firstFlags && !needsGroups ? `(?${firstFlags})` : '';
  return flagPrefix + alternatives.toSorted().join('|');
}

function normalizeClause(dimension: Dimension, clause: Clause): Clause {
  const comparisons = clause.map((comparison) => normalizeComparison(dimension, comparison));
  const distinctComparisons = new Map(comparisons.map((comparison) => [JSON.stringify(comparison), comparison]));
  return [...distinctComparisons.values()] as Clause;
}

/** Throws a UsageError if no filter is equivalent to `clause`. */
export function toDimensionFilter(dimension: Dimension, clause: Clause): DimensionFilter {
  const comparisons = normalizeClause(dimension, clause);
  const isDisjunction = comparisons.length > 1;
  if (comparisons.some(({ operator }) => operator === '<' || operator === '>')) {
    throw new UsageError(`Google cannot compare ${dimension} with <, > or BETWEEN.`, 'Use =, IN, LIKE or ~.');
  }
  if (isDisjunction && comparisons.some(({ isNegated }) => isNegated)) {
    throw new UsageError('Google cannot filter with a negative condition inside an OR.', 'Use NOT IN, or AND.');
  }
  const acceptsList = dimension === 'country' || dimension === 'device';
  if (isDisjunction && acceptsList && comparisons.every(({ operator }) => operator === '=')) {
    return { dimension, operator: 'in', expression: comparisons.map(({ value }) => value).toSorted() };
  }

  const [{ operator, value, isNegated }] = comparisons;
  const needsRegex = isDisjunction || (operator !== '=' && operator !== 'contains');
  const expression = needsRegex ? buildAlternation(comparisons) : value;
  if (expression.length > MAX_EXPRESSION_LENGTH) {
    const message = `The filter on ${dimension} exceeds Google's limit of ${MAX_EXPRESSION_LENGTH} characters.`;
    throw new UsageError(message, 'Shorten the filter.');
  }
  if (needsRegex) return { dimension, expression, operator: isNegated ? 'excludingRegex' : 'includingRegex' };
  if (operator === '=') return { dimension, expression, operator: isNegated ? 'notEquals' : 'equals' };
  return { dimension, expression, operator: isNegated ? 'notContains' : 'contains' };
}

const OPERATOR_SYMBOLS = {
  equals: '=',
  notEquals: '!=',
  contains: 'CONTAINS',
  notContains: 'NOT CONTAINS',
  includingRegex: '~',
  excludingRegex: '!~',
};

/** Formats a filter as a canonical condition: equivalent filters give the same text. */
export function formatFilter({ dimension, operator, expression }: DimensionFilter): string {
  if (operator === 'in') return `${dimension} IN (${expression.map(quoteString).join(', ')})`;
  const ignoresCase = operator === 'contains' || operator === 'notContains';
  const value = ignoresCase ? expression.toLowerCase() : expression;
  return `${dimension} ${OPERATOR_SYMBOLS[operator]} ${quoteString(value)}`;
}
