import * as z from 'zod';
import { defineAnalysis, type Note, paginateRows, queryRows } from '../analysis.ts';
import { buildDimensionExpression, definesBrand } from '../dimensions.ts';
import { buildFactsSubquery } from '../facts.ts';
import { buildInputSchema, comparisonShape, filterShape, paginationShape, scopeShape } from '../input.ts';
import {
  addClickChange,
  buildComparedAggregates,
  type ComparedMetrics,
  comparedMetricsShape,
  divideOrNull,
  NO_TRAFFIC,
  nullableNumber,
  sumBy,
} from '../metrics.ts';
import { addNotes } from '../result-details.ts';
import { loadSelection } from '../selection.ts';
import { loadTotals } from './summary.ts';

const NO_TERMS_NOTE: Note = {
  code: 'not_configured',
  message: 'No selected account has `searchConsole.brandTerms`, so no query is a brand query.',
};

/** The remainder has no position: that of the totals is not a sum over queries. */
function subtractSegments(totals: ComparedMetrics, segments: readonly ComparedMetrics[]): ComparedMetrics {
  const remainder = { ...NO_TRAFFIC };
  const subtractColumn = (column: keyof ComparedMetrics) =>
    (totals[column] ?? 0) - sumBy(segments, (segment) => segment[column] ?? 0);
  for (const prefix of ['', 'previous_', 'period_'] as const) {
    const clicks = subtractColumn(`${prefix}clicks`);
    const impressions = subtractColumn(`${prefix}impressions`);
    remainder[`${prefix}clicks`] = clicks;
    remainder[`${prefix}impressions`] = impressions;
    remainder[`${prefix}ctr`] = divideOrNull(clicks, impressions);
  }
  return remainder;
}

export const brandAnalysis = defineAnalysis({
  name: 'brand',
  description: 'Brand queries against the others, and the anonymised rest. The rows add up to the totals.',
  inputSchema: buildInputSchema({ ...scopeShape, ...comparisonShape, ...filterShape, ...paginationShape }),
  rowSchema: z.object({
    segment: z.enum(['brand', 'non_brand', 'anonymised']),
    ...comparedMetricsShape,
    click_share: nullableNumber,
  }),
  async execute(input, context) {
    const selection = await loadSelection(input, context, { columns: ['query'], needsBaseTable: true });
    const { scope, table, filters, days, isCompared } = selection;
    const hasTerms = definesBrand(scope);
    const details = hasTerms ? selection.details : addNotes(selection.details, NO_TERMS_NOTE);
    if (days.period.size === 0) return { rows: [], totalRowCount: 0, ...details };
    const isBrand = hasTerms ? `${buildDimensionExpression(scope, 'brand')} = 'brand'` : '1 = 0';
    const facts = buildFactsSubquery(scope, {
      table,
      filters,
      days,
      columns: { segment: `CASE WHEN ${isBrand} THEN 'brand' ELSE 'non_brand' END` },
    });
    const [segmentRows, totals] = await Promise.all([
      queryRows<ComparedMetrics & { segment: string }>(
        scope,
        `SELECT r.segment AS segment, ${buildComparedAggregates(scope.dialect)} FROM ${facts} AS r GROUP BY r.segment`,
      ),
      loadTotals(selection),
    ]);
    const rows = (['brand', 'non_brand', 'anonymised'] as const).map((segment) => {
      const metrics =
        segment === 'anonymised'
          ? subtractSegments(totals, segmentRows)
          : (segmentRows.find((row) => row.segment === segment) ?? NO_TRAFFIC);
      return {
        ...addClickChange(metrics, isCompared),
        segment,
        click_share: divideOrNull(metrics.clicks!, totals.clicks!),
      };
    });
    return { ...paginateRows(rows, input), ...details };
  },
});
