import * as z from 'zod';
import { defineAnalysis, paginateRows, queryRows } from '../analysis.ts';
import { loadCtrCurves } from '../ctr-curves.ts';
import { buildFactsSubquery } from '../facts.ts';
import { buildNonBrandFilters, joinFilters } from '../filters.ts';
import { buildInputSchema, filterShape, paginationShape, rangeShape, scopeShape } from '../input.ts';
import { compareText } from '../metrics.ts';
import { loadSelection } from '../selection.ts';
import { buildAveragePosition, buildSum, buildRoundedValue } from '../sql.ts';
import type { CtrCurve } from '../statistics/ctr-curve.ts';
import { STRIKING_DISTANCE } from '../thresholds.ts';

const MIN_IMPRESSIONS = 30;
const LAST_FIRST_PAGE_POSITION = 10;
/** A query on the first page aims at TOP_TARGET_POSITION, and one on the second at FIRST_PAGE_TARGET_POSITION. */
const TOP_TARGET_POSITION = 3;
const FIRST_PAGE_TARGET_POSITION = 8;
/** A CTR is low if the clicks are at most this share of the expected clicks, and MIN_Z_SCORE deviations below them. */
const MAX_CLICK_RATIO = 0.6;
const MIN_Z_SCORE = 3;

const candidateSchema = z.object({
  site_url: z.string(),
  query: z.string(),
  clicks: z.int(),
  impressions: z.int(),
  position: z.number(),
});

const rowSchema = z.object({
  kind: z.enum(['striking_distance', 'low_ctr']),
  ...candidateSchema.shape,
  ctr: z.number(),
  target_position: z.number(),
  target_ctr: z.number().describe("The site's usual CTR at `target_position`."),
  clicks_to_gain: z.number().describe('Over a period of the same length.'),
});

function findOpportunity(
  candidate: z.output<typeof candidateSchema>,
  curve: CtrCurve,
): z.output<typeof rowSchema> | undefined {
  const { clicks, impressions } = candidate;
  // Without rounding, floating-point summation order would decide whether a query exactly on a bound is included.
  const position = Number(candidate.position.toFixed(6));
  const expectedClicks = impressions * curve(position);
  const isLowCtr =
    position <= LAST_FIRST_PAGE_POSITION &&
    clicks <= MAX_CLICK_RATIO * expectedClicks &&
    expectedClicks - clicks > MIN_Z_SCORE * Math.sqrt(expectedClicks);
  if (!isLowCtr && position < STRIKING_DISTANCE.bestPosition) return undefined;
  const betterPosition = position <= LAST_FIRST_PAGE_POSITION ? TOP_TARGET_POSITION : FIRST_PAGE_TARGET_POSITION;
  const targetPosition = isLowCtr ? position : betterPosition;
  const targetCtr = curve(targetPosition);
  const clicksToGain = impressions * targetCtr - clicks;
  if (clicksToGain < 1) return undefined;
  return {
    kind: isLowCtr ? 'low_ctr' : 'striking_distance',
    ...candidate,
    ctr: clicks / impressions,
    target_position: targetPosition,
    target_ctr: targetCtr,
    clicks_to_gain: clicksToGain,
  };
}

export const opportunitiesAnalysis = defineAnalysis({
  name: 'opportunities',
  description:
    "Queries within striking distance of a better position, and those whose CTR is below the site's own curve, with the clicks to gain.",
  inputSchema: buildInputSchema({ ...scopeShape, ...rangeShape, ...filterShape, ...paginationShape }),
  rowSchema,
  async execute(input, context) {
    const { dialect } = context;
    const { scope, table, filters, period, days, details } = await loadSelection(input, context, {
      columns: ['query'],
    });
    const facts = buildFactsSubquery(scope, {
      table,
      filters,
      days: { period: days.period },
      columns: { query: 'f.query' },
    });
    const brandFilters = input.brand ? [] : buildNonBrandFilters(scope);
    const [candidates, curves] = await Promise.all([
      queryRows<z.output<typeof candidateSchema>>(
        scope,
        `SELECT f.* FROM (
  SELECT r.site_url AS site_url, r.query AS query, ${buildSum(dialect, 'r.clicks')} AS clicks,
    ${buildSum(dialect, 'r.impressions')} AS impressions, ${buildAveragePosition('r')} AS "position"
  FROM ${facts} AS r GROUP BY r.site_url, ${dialect.buildGroupingKey('r.query')}
) AS f
WHERE f.impressions >= ${MIN_IMPRESSIONS} AND ${buildRoundedValue('f."position"')} <= ${STRIKING_DISTANCE.worstPosition} AND ${joinFilters(brandFilters)}`,
      ),
      loadCtrCurves(scope, [period], 'query'),
    ]);
    const rows = candidates
      .flatMap((candidate) => {
        const curve = curves.get(candidate.site_url);
        return (curve && findOpportunity(candidate, curve)) ?? [];
      })
      .toSorted(
        (a, b) =>
          b.clicks_to_gain - a.clicks_to_gain || compareText(a.query, b.query) || compareText(a.site_url, b.site_url),
      );
    return { ...paginateRows(rows, input), ...details };
  },
});
