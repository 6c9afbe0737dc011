// The steps with which most analyses begin: scope, filters, table, period and days.
import type { AnalysisContext, Period } from './analysis.ts';
import { Coverage, type DaySelection } from './coverage.ts';
import { buildFilters, type Filter, type FilterInput, listFilterColumns } from './filters.ts';
import { listRanges, type PeriodInput } from './periods.ts';
import { buildResultDetails, type ResultDetails } from './result-details.ts';
import { loadScope, type Scope, type ScopeInput, selectScopeTable, type Site } from './scope.ts';
import type { DimensionColumn, FactTable } from './tables.ts';
import { buildWeeklyNote, loadTablePeriod } from './weekly-periods.ts';

/** `period` has every known day. `current` and `previous` have the compared days. */
export type PeriodDays = Record<'period' | 'current' | 'previous', DaySelection>;

export interface Selection {
  scope: Scope;
  filters: Filter[];
  /** The table that has the requested columns and those of the filters. */
  table: FactTable;
  /** The table that has only the columns of the filters, and so their whole traffic. */
  baseTable: FactTable;
  period: Period;
  coverage: Coverage;
  days: PeriodDays;
  isCompared: boolean;
  details: ResultDetails;
}

interface SelectionOptions {
  columns?: readonly DimensionColumn[];
  /** Selects only days on which `baseTable` is known too, so that the two tables can be subtracted. */
  needsBaseTable?: boolean;
}

/** If no day can be compared, `current` has every known day and `previous` is empty. */
export function selectPeriodDays(
  coverage: Coverage,
  tables: readonly FactTable[],
  period: Period,
  sites?: Site[],
): PeriodDays {
  const knownDays = coverage.selectKnownDays(tables, period, sites);
  const comparedDays = period.previous && coverage.selectComparedDays(tables, period, period.previous, sites);
  if (comparedDays?.current.size) return { period: knownDays, ...comparedDays };
  return { period: knownDays, current: knownDays, previous: new Map() };
}

/** Runs two queries: one for the scope and one for the coverage. */
export async function loadSelection(
  input: ScopeInput & PeriodInput & FilterInput,
  context: AnalysisContext,
  { columns = [], needsBaseTable = false }: SelectionOptions = {},
): Promise<Selection> {
  const scope = await loadScope(input, context);
  const filters = buildFilters(scope, input);
  const table = selectScopeTable(scope, [...columns, ...listFilterColumns(filters)]);
  const baseTable = selectScopeTable(scope, listFilterColumns(filters));
  const tables = needsBaseTable ? [...new Set([table, baseTable])] : [table];
  const period = await loadTablePeriod(input, scope, table);
  const coverage = await Coverage.load(scope, tables, listRanges(period));
  const days = selectPeriodDays(coverage, tables, period);
  const isCompared = days.previous.size > 0;
  const details = buildResultDetails({
    scope,
    coverage,
    tables,
    period,
    comparedDays: isCompared ? days.current : new Map(),
  });
  if (table.isWeekly) details.notes.unshift(buildWeeklyNote(table, period));
  return { scope, filters, table, baseTable, period, coverage, days, isCompared, details };
}
