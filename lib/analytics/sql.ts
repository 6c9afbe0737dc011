// SQL fragments that the analyses and the views share. ClickHouse requires two conventions:
// - every column is qualified, because an alias shadows a column of the same name;
// - a LEFT JOIN's columns are read through COALESCE or CASE, because an unmatched row can contain zeros and empty
//   strings instead of NULL.
import type { Day, DayRange } from '../core/dates.ts';
import type { Dialect } from '../core/warehouse.ts';

export const STREAM_COLUMNS = ['site_url', 'search_type'];
export const DAY_COLUMNS = [...STREAM_COLUMNS, 'date'];

/** Gives each column an alias. Otherwise ClickHouse can name a joined column `t.name`. */
export const buildSelectList = (alias: string, columns: readonly string[]): string =>
  columns.map((column) => `${alias}.${column} AS ${column}`).join(', ');

/** For GROUP BY and PARTITION BY. */
export const buildColumnList = (alias: string, columns: readonly string[]): string =>
  columns.map((column) => `${alias}.${column}`).join(', ');

export const buildJoinCondition = (leftAlias: string, rightAlias: string, columns: readonly string[]): string =>
  columns.map((column) => `${leftAlias}.${column} = ${rightAlias}.${column}`).join(' AND ');

/** The result is FALSE where `condition` is NULL. */
export const buildBooleanColumn = (condition: string): string => `CASE WHEN ${condition} THEN TRUE ELSE FALSE END`;

/** Casts `numerator`, because Redshift would otherwise perform integer division. */
export const buildRatio = (dialect: Dialect, numerator: string, denominator: string): string =>
  `${dialect.castToFloat(numerator)} / NULLIF(${denominator}, 0)`;

/** Sums the integer `expression` over the rows that meet `condition`. */
export function buildSum(dialect: Dialect, expression: string, condition?: string): string {
  const summand = condition ? `CASE WHEN ${condition} THEN ${expression} ELSE 0 END` : expression;
  return dialect.castToInteger(`SUM(${summand})`);
}

/** Weights each row that meets `condition` by its impressions, and ignores rows without a position. */
export function buildAveragePosition(alias: string, condition?: string): string {
  const hasPosition = `${alias}.weighted_position IS NOT NULL`;
  const isIncluded = condition ? `${condition} AND ${hasPosition}` : hasPosition;
  const sumIncluded = (column: string) => `SUM(CASE WHEN ${isIncluded} THEN ${alias}.${column} END)`;
  return `${sumIncluded('weighted_position')} / NULLIF(${sumIncluded('impressions')}, 0)`;
}

/** Rounds a double to six decimals. PostgreSQL's ROUND takes a number of decimals only for NUMERIC. */
export const buildRoundedValue = (expression: string): string => `ROUND((${expression}) * 1000000) / 1000000`;

/** Aggregates the metric columns of a fact table. */
export const buildMetricColumns = (dialect: Dialect, alias: string): string =>
  `${buildSum(dialect, `${alias}.clicks`)} AS clicks,
  ${buildSum(dialect, `${alias}.impressions`)} AS impressions,
  ${buildRatio(dialect, `SUM(${alias}.clicks)`, `SUM(${alias}.impressions)`)} AS ctr,
  ${buildAveragePosition(alias)} AS "position",
  SUM(${alias}.weighted_position) AS weighted_position`;

export const FALSE_CONDITION = '1 = 0';

export function buildInCondition(dialect: Dialect, expression: string, values: readonly string[]): string {
  if (values.length === 0) return FALSE_CONDITION;
  return `${expression} IN (${values.map((value) => dialect.quoteLiteral(value)).join(', ')})`;
}

export const buildDateLiteral = (day: Day): string => `CAST('${day}' AS DATE)`;

export function buildRangesCondition(expression: string, ranges: readonly DayRange[]): string {
  if (ranges.length === 0) return FALSE_CONDITION;
  const conditions = ranges.map(({ from, to }) => `${expression} BETWEEN '${from}' AND '${to}'`);
  return `(${conditions.join(' OR ')})`;
}

/** Returns 1 where `condition` is true, and otherwise 0. */
export const buildFlag = (condition: string): string => `CASE WHEN ${condition} THEN 1 ELSE 0 END`;

/**
 * Returns an expression whose value depends on the text `key`. `expressions` has one entry for each possible key. Keys
 * with equal expressions share a branch, and the most numerous need no list, which keeps the statement short.
 */
export function buildKeyedExpression(
  dialect: Dialect,
  key: string,
  expressions: ReadonlyMap<string, string>,
  fallback: string,
): string {
  const keysByExpression = Map.groupBy(expressions.keys(), (value) => expressions.get(value)!);
  const [defaultBranch, ...branches] = [...keysByExpression].toSorted(([, a], [, b]) => b.length - a.length);
  const defaultExpression = defaultBranch?.[0] ?? fallback;
  if (branches.length === 0) return defaultExpression;
  const cases = branches.map(([expression, keys]) => `WHEN ${buildInCondition(dialect, key, keys)} THEN ${expression}`);
  return `CASE ${cases.join(' ')} ELSE ${defaultExpression} END`;
}

/** Reduces `change` towards zero by the clicks that each period may hide. All three are SQL expressions. */
export const buildCertainChange = (change: string, hiddenClicks: string, previousHiddenClicks: string): string =>
  `LEAST(0, ${change} + ${hiddenClicks}) + GREATEST(0, ${change} - ${previousHiddenClicks})`;
