import * as z from 'zod';
import { buildChoiceSchema } from '../../core/config-schemas.ts';
import type { Dialect } from '../../core/warehouse.ts';
import { buildAdsTable, buildSearchTermsSource, loadAdsScope, MICROS_PER_UNIT } from '../ads-tables.ts';
import { defineAnalysis } from '../analysis.ts';
import { Coverage } from '../coverage.ts';
import { buildSelectionCondition, buildSelectionFlag } from '../facts.ts';
import {
  buildInputSchema,
  comparisonShape,
  directionSchema,
  paginationShape,
  scopeShape,
  searchSchema,
} from '../input.ts';
import { nullableCount, nullableNumber } from '../metrics.ts';
import { listRanges, resolvePeriod } from '../periods.ts';
import { buildResultDetails } from '../result-details.ts';
import { type PeriodDays, selectPeriodDays } from '../selection.ts';
import { querySortedPage } from '../sorted-page.ts';
import { buildRatio, buildSum } from '../sql.ts';

/** `id` identifies a row, and `name` labels it. Both are expressions over the alias `f`. */
const ADS_DIMENSIONS = {
  campaign: {
    report: 'campaigns',
    id: "f.customer_id || '/' || CAST(f.campaign_id AS VARCHAR)",
    name: 'f.campaign_name',
  },
  keyword: { report: 'keywords', id: "f.keyword_text || ' (' || f.match_type || ')'", name: 'f.keyword_text' },
  searchTerm: { report: 'search_terms', id: 'f.search_term', name: 'f.search_term' },
  customer: { report: 'customers', id: 'f.customer_id', name: 'f.customer_name' },
  date: { report: 'customers', id: 'CAST(f.date AS VARCHAR)', name: 'CAST(f.date AS VARCHAR)' },
  currency: { report: 'customers', id: 'f.currency_code', name: 'f.currency_code' },
};
type AdsDimension = keyof typeof ADS_DIMENSIONS;

const rowSchema = z.object({
  value: z.string().nullable().describe('The latest name.'),
  id: z.string().nullable().describe('What distinguishes rows with one name, such as the match type.'),
  currency_code: z.string(),
  cost: z.number().describe('On the compared days, or on every known day if nothing is compared.'),
  previous_cost: nullableNumber,
  clicks: z.int(),
  previous_clicks: nullableCount,
  conversions: z.number(),
  previous_conversions: nullableNumber,
  conversions_value: z.number(),
  impressions: z.int(),
  ctr: nullableNumber,
  cost_per_click: nullableNumber,
  period_cost: z.number().describe('On every known day of the period, compared or not.'),
  period_clicks: z.int(),
  period_conversions: z.number(),
});

const NO_COMPARISON = { previous_cost: null, previous_clicks: null, previous_conversions: null };

function buildAdsQuery(dialect: Dialect, dimension: AdsDimension, days: PeriodDays): string {
  const { report, id, name } = ADS_DIMENSIONS[dimension];
  const source =
    dimension === 'searchTerm' ? buildSearchTermsSource(dialect) : dialect.qualifyTable(buildAdsTable(report).table);
  const customerIds = [...new Set(Object.values(days).flatMap((selection) => [...selection.keys()]))];
  const flags = Object.entries(days).map(
    ([key, selection]) => `${buildSelectionFlag(dialect, 'f.customer_id', customerIds, selection)} AS in_${key}`,
  );
  const sumCount = (column: string, key: string) => buildSum(dialect, `r.${column}`, `r.in_${key} = 1`);
  const sumCost = (key: string) => `${dialect.castToFloat(sumCount('cost_micros', key))} / ${MICROS_PER_UNIT}`;
  const buildMetrics = (prefix: string, key: string) =>
    `${sumCost(key)} AS ${prefix}cost, ${sumCount('clicks', key)} AS ${prefix}clicks, SUM(r.conversions * r.in_${key}) AS ${prefix}conversions`;
  // A name follows its ten-character date, so the greatest text holds the latest name.
  return `SELECT SUBSTRING(MAX(r.dated_name), 11) AS "value", r.id AS id, r.currency_code AS currency_code,
  ${buildMetrics('', 'current')}, ${buildMetrics('previous_', 'previous')}, ${buildMetrics('period_', 'period')},
  SUM(r.conversions_value * r.in_current) AS conversions_value, ${sumCount('impressions', 'current')} AS impressions,
  ${buildRatio(dialect, sumCount('clicks', 'current'), sumCount('impressions', 'current'))} AS ctr,
  ${sumCost('current')} / NULLIF(${sumCount('clicks', 'current')}, 0) AS cost_per_click
FROM (
  SELECT f.*, ${id} AS id, CAST(f.date AS VARCHAR) || ${name} AS dated_name, ${flags.join(', ')}
  FROM ${source} AS f WHERE ${buildSelectionCondition(dialect, 'f.customer_id', Object.values(days))}
) AS r GROUP BY ${dialect.buildGroupingKey('r.id')}, r.currency_code`;
}

export const adsAnalysis = defineAnalysis({
  name: 'ads',
  description:
    'Google Ads cost, clicks and conversions by campaign, keyword, searchTerm, customer, date or currency. Each currency has its own rows. `site` is a customer id.',
  inputSchema: buildInputSchema({
    account: scopeShape.account,
    site: scopeShape.site,
    ...comparisonShape,
    ...paginationShape,
    dimension: buildChoiceSchema(Object.keys(ADS_DIMENSIONS) as AdsDimension[]).default('campaign'),
    search: searchSchema,
    sort: buildChoiceSchema(Object.keys(rowSchema.shape)).default('period_clicks'),
    direction: directionSchema,
  }),
  rowSchema,
  async execute(input, context) {
    const { dialect } = context;
    const { dimension, search, sort, direction } = input;
    const table = buildAdsTable(ADS_DIMENSIONS[dimension].report);
    const scope = await loadAdsScope(input, context, table);
    // A date occurs in only one period, so it has nothing to be compared with.
    const period = resolvePeriod(dimension === 'date' ? { ...input, compare: 'none' } : input, scope.lastFinalDay);
    const coverage = await Coverage.load(scope, [table], listRanges(period));
    const days = selectPeriodDays(coverage, [table], period);
    const isCompared = days.previous.size > 0;
    const condition = search ? dialect.containsIgnoreCase('v."value"', search) : '1 = 1';
    const { rows, totalRowCount } = await querySortedPage<z.output<typeof rowSchema>>(
      scope,
      `SELECT v.* FROM (${buildAdsQuery(dialect, dimension, days)}) AS v WHERE ${condition}`,
      { ...input, order: `p."${sort}" ${direction} NULLS LAST, p.currency_code, ${dialect.buildGroupingKey('p.id')}` },
    );
    return {
      rows: isCompared ? rows : rows.map((row) => ({ ...row, ...NO_COMPARISON })),
      totalRowCount,
      ...buildResultDetails({
        scope,
        coverage,
        tables: [table],
        period,
        comparedDays: isCompared ? days.current : new Map(),
      }),
    };
  },
});
