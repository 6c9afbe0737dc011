import * as z from 'zod';
import { defineAnalysis, paginateRows, queryRows } from '../analysis.ts';
import { buildFactsSubquery } from '../facts.ts';
import { buildInputSchema, comparisonShape, filterShape, paginationShape, scopeShape } from '../input.ts';
import {
  addClickChange,
  buildComparedAggregates,
  type ComparedMetrics,
  comparedMetricsShape,
  UNKNOWN_METRICS,
} from '../metrics.ts';
import { loadSelection, type Selection } from '../selection.ts';

/** Returns the metrics of all traffic that meets the filters, on the selected days. */
export async function loadTotals({ scope, baseTable, filters, days, isCompared }: Selection): Promise<ComparedMetrics> {
  if (days.period.size === 0) return UNKNOWN_METRICS;
  const facts = buildFactsSubquery(scope, { table: baseTable, filters, days });
  const [row] = await queryRows<ComparedMetrics>(
    scope,
    `SELECT ${buildComparedAggregates(scope.dialect)} FROM ${facts} AS r`,
  );
  return addClickChange(row!, isCompared);
}

export const summaryAnalysis = defineAnalysis({
  name: 'summary',
  description: 'Total clicks, impressions, CTR and position in a period, beside those of the period before.',
  inputSchema: buildInputSchema({ ...scopeShape, ...comparisonShape, ...filterShape, ...paginationShape }),
  rowSchema: z.object({ ...comparedMetricsShape, compared_days: z.int() }),
  async execute(input, context) {
    const selection = await loadSelection(input, context);
    const { details } = selection;
    const totals = await loadTotals(selection);
    return { ...paginateRows([{ ...totals, compared_days: details.coverage.comparedDayCount }], input), ...details };
  },
});
