import * as z from 'zod';
import { buildChoiceSchema } from '../../core/config-schemas.ts';
import { defineAnalysis } from '../analysis.ts';
import { COLUMN_BY_DIMENSION, DIMENSIONS } from '../dimensions.ts';
import { hasIncompleteDay, type HiddenClickBounds, loadHiddenClickBounds } from '../hidden-clicks.ts';
import {
  buildInputSchema,
  comparisonShape,
  directionSchema,
  filterShape,
  paginationShape,
  scopeShape,
  searchSchema,
} from '../input.ts';
import { type ComparedMetrics, comparedMetricsShape, NO_COMPARISON } from '../metrics.ts';
import { loadSelection, type Selection } from '../selection.ts';
import { querySortedPage } from '../sorted-page.ts';
import { buildValueRowsQuery } from '../value-rows.ts';

const STATUSES = ['new', 'lost'] as const;

const rowSchema = z.object({
  value: z.string().nullable(),
  ...comparedMetricsShape,
  status: z.enum(STATUSES).nullable().describe('Whether the value has impressions in only one of the periods.'),
});

const SORT_COLUMNS = ['value', ...Object.keys(comparedMetricsShape)];

/** Absence from a period with capped or partial days proves nothing, unless the change exceeds what they can hide. */
function buildStatusExpression({ days, isCompared }: Selection, bounds: HiddenClickBounds): string {
  if (!isCompared) return "''";
  const isNew = hasIncompleteDay(bounds, days.previous) ? 'v.click_change > 0' : 'v.impressions > 0';
  const isLost = hasIncompleteDay(bounds, days.period) ? 'v.click_change < 0' : 'v.previous_impressions > 0';
  return `CASE WHEN v.previous_impressions = 0 AND ${isNew} THEN 'new' WHEN v.impressions + v.period_impressions = 0 AND ${isLost} THEN 'lost' ELSE '' END`;
}

export const topAnalysis = defineAnalysis({
  name: 'top',
  description:
    'The queries, pages, groups, countries, devices or appearances with the most clicks, with new and lost ones marked.',
  inputSchema: buildInputSchema({
    ...scopeShape,
    ...comparisonShape,
    ...filterShape,
    ...paginationShape,
    dimension: buildChoiceSchema(DIMENSIONS).default('query'),
    status: buildChoiceSchema(STATUSES).optional(),
    search: searchSchema,
    sort: buildChoiceSchema(SORT_COLUMNS).default('period_clicks'),
    direction: directionSchema,
  }),
  rowSchema,
  async execute(input, context) {
    const { dialect } = context;
    const { dimension, sort, direction } = input;
    const selection = await loadSelection(input, context, { columns: [COLUMN_BY_DIMENSION[dimension]] });
    const { scope, coverage, table, days, isCompared } = selection;
    const bounds = await loadHiddenClickBounds(scope, coverage, table, isCompared ? Object.values(days) : []);
    const status = buildStatusExpression(selection, bounds);
    const conditions = ['1 = 1'];
    if (input.status) conditions.push(`${status} = '${input.status}'`);
    if (input.search) conditions.push(dialect.containsIgnoreCase('v.dimension_value', input.search));
    const valueOrder = dialect.buildGroupingKey('p.dimension_value');
    const sortColumn = sort === 'value' ? 'dimension_value' : sort;
    const { rows, totalRowCount } = await querySortedPage<
      ComparedMetrics & { dimension_value: string | null; status: 'new' | 'lost' | '' }
    >(
      scope,
      `SELECT v.*, ${status} AS status FROM (${buildValueRowsQuery(selection, { dimension, bounds })}) AS v WHERE ${conditions.join(' AND ')}`,
      {
        ...input,
        order: `p."${sortColumn}" ${direction} NULLS LAST, p.previous_clicks DESC, p.period_impressions DESC, ${valueOrder}`,
      },
    );
    return {
      rows: rows.map((row) => ({
        ...row,
        ...(!isCompared && NO_COMPARISON),
        value: row.dimension_value,
        status: row.status || null,
      })),
      totalRowCount,
      ...selection.details,
    };
  },
});
