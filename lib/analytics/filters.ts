// Converts the common filters to SQL conditions on a fact table with the alias `f`.
import { normalizeName, suggestChoice } from '../core/config-schemas.ts';
import { UsageError } from '../core/errors.ts';
import { type Clause, type Comparison, parseClauses } from '../core/predicate/syntax.ts';
import { normalizeValue, parseChoice, toRegexPattern } from '../core/predicate/values.ts';
import {
  buildDimensionExpression,
  COLUMN_BY_DIMENSION,
  definesBrand,
  type Dimension,
  DIMENSIONS,
  isGroupDimension,
  listGroupNames,
} from './dimensions.ts';
import type { Scope } from './scope.ts';
import type { DimensionColumn } from './tables.ts';

export interface FilterInput {
  where?: string;
  brand?: string;
  pageGroup?: string;
  queryGroup?: string;
}

export interface Filter {
  /** The columns that `condition` reads. */
  columns: DimensionColumn[];
  condition: string;
}

const FIELDS: Dimension[] = [...DIMENSIONS, 'brand'];

function resolveField({ field }: Comparison): Dimension {
  const name = normalizeName(field).replace(/^search(?=appearance)/, '');
  const dimension = FIELDS.find((candidate) => normalizeName(candidate) === name);
  if (dimension) return dimension;
  const fix = /date|^type$/.test(name) ? 'Use the parameters from, to and type.' : suggestChoice(field, FIELDS);
  throw new UsageError(`An analysis cannot filter by "${field}".`, fix);
}

/** Returns `value` as it is stored. Throws UsageError for a value that cannot occur. */
export function resolveValue(scope: Scope, dimension: Dimension, value: string): string {
  if (dimension === 'brand') return parseChoice(dimension, value, ['brand', 'non_brand']);
  if (!isGroupDimension(dimension))
    return normalizeValue(dimension === 'appearance' ? 'searchAppearance' : dimension, value);
  const names = listGroupNames(scope, dimension);
  if (names.includes(value)) return value;
  throw new UsageError(`There is no ${dimension} "${value}".`, suggestChoice(value, names));
}

function buildPositiveCondition(scope: Scope, comparison: Comparison): string {
  const { dialect } = scope;
  const { operator, value } = comparison;
  const dimension = resolveField(comparison);
  if (!value)
    throw new UsageError(`${dimension} needs a value in quotes, which is not empty.`, `Write ${dimension} = '…'.`);
  if (operator === '<' || operator === '>') {
    throw new UsageError(`${dimension} cannot be compared with <, > or BETWEEN.`, 'Use =, IN, LIKE, CONTAINS or ~.');
  }
  const expression = buildDimensionExpression(scope, dimension);
  if (operator === 'contains') return dialect.containsIgnoreCase(expression, value);
  if (operator === '=') {
    const literal = dialect.quoteLiteral(resolveValue(scope, dimension, value));
    const equality = `${expression} = ${literal}`;
    // Redshift ignores trailing blanks when it compares text, and only a query can have them.
    return dimension === 'query'
      ? `${equality} AND LENGTH(${expression} || '.') = LENGTH(${dialect.quoteLiteral(`${value}.`)})`
      : equality;
  }
  const { flags, source } = toRegexPattern(comparison);
  return dialect.matchesRegex(expression, flags ? `(?${flags})${source}` : source);
}

function toFilter(scope: Scope, clause: Clause): Filter {
  const conditions = clause.map((comparison) => {
    const condition = buildPositiveCondition(scope, comparison);
    // A NULL value, such as Discover's device, meets every negated condition.
    return comparison.isNegated ? `NOT COALESCE(${condition}, FALSE)` : `(${condition})`;
  });
  return {
    columns: clause.map((comparison) => COLUMN_BY_DIMENSION[resolveField(comparison)]),
    condition: `(${conditions.join(' OR ')})`,
  };
}

/** A row must meet every returned filter. */
export function buildFilters(scope: Scope, input: FilterInput): Filter[] {
  const clauses = input.where?.trim() ? parseClauses(input.where) : [];
  for (const field of ['brand', 'pageGroup', 'queryGroup'] as const) {
    const value = input[field];
    if (value !== undefined) clauses.push([{ field, operator: '=', value, isNegated: false }]);
  }
  return clauses.map((clause) => toFilter(scope, clause));
}

/** Returns a filter that excludes brand queries, or none if no account has brand terms. */
export const buildNonBrandFilters = (scope: Scope): Filter[] =>
  definesBrand(scope) ? buildFilters(scope, { brand: 'non_brand' }) : [];

export const listFilterColumns = (filters: readonly Filter[]): DimensionColumn[] =>
  filters.flatMap(({ columns }) => columns);

export const joinFilters = (filters: readonly Filter[]): string =>
  filters.map(({ condition }) => condition).join(' AND ') || '1 = 1';
