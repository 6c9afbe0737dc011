import * as z from 'zod';
import { listDays } from '../../core/dates.ts';
import { defineAnalysis, paginateRows, queryRows } from '../analysis.ts';
import type { DayStatus } from '../coverage.ts';
import { loadDailyClicks } from '../daily-clicks.ts';
import { buildFactsSubquery } from '../facts.ts';
import { buildInputSchema, comparisonShape, filterShape, paginationShape, scopeShape } from '../input.ts';
import {
  addClickChange,
  buildComparedAggregates,
  type ComparedMetrics,
  comparedMetricsShape,
  compareText,
  NO_TRAFFIC,
  nullableCount,
  UNKNOWN_METRICS,
} from '../metrics.ts';
import { loadSelection, type PeriodDays, type Selection, selectPeriodDays } from '../selection.ts';

/** Selects each site's days on its own, so that a nested site keeps its whole traffic. */
function selectSiteDays({ scope, coverage, table, period }: Selection): PeriodDays {
  const siteDays = scope.sites.map((site) => selectPeriodDays(coverage, [table], period, [site]));
  const mergeSelections = (name: keyof PeriodDays) => new Map(siteDays.flatMap((days) => [...days[name]]));
  return {
    period: mergeSelections('period'),
    current: mergeSelections('current'),
    previous: mergeSelections('previous'),
  };
}

export const sitesAnalysis = defineAnalysis({
  name: 'sites',
  description:
    "Each site's totals, change, data health and daily clicks. A nested site has its own row, so the rows do not add up.",
  inputSchema: buildInputSchema({ ...scopeShape, ...comparisonShape, ...filterShape, ...paginationShape }),
  rowSchema: z.object({
    site_url: z.string(),
    account_ids: z.array(z.string()),
    is_nested: z.boolean().describe('Whether another row includes its traffic.'),
    ...comparedMetricsShape,
    compared_days: z.int(),
    missing_days: z.int(),
    incomplete_days: z.int().describe('Capped or partial days.'),
    sparkline: z
      .array(nullableCount)
      .describe('The clicks of each day of the period. An unknown day is null. Empty for weekly rows.'),
  }),
  async execute(input, context) {
    const selection = await loadSelection(input, context);
    const { scope, coverage, table, filters, period } = selection;
    const days = selectSiteDays(selection);
    const [metricRows, dailyClicks] = await Promise.all([
      queryRows<ComparedMetrics & { site_url: string }>(
        scope,
        `SELECT r.site_url AS site_url, ${buildComparedAggregates(scope.dialect)}
FROM ${buildFactsSubquery(scope, { table, filters, days })} AS r GROUP BY r.site_url`,
      ),
      loadDailyClicks(selection, days.period),
    ]);
    const metricsByUrl = new Map(metricRows.map((row) => [row.site_url, row]));
    const periodDays = listDays(period);
    const rows = scope.sites.map((site) => {
      const { url } = site;
      const isCompared = days.previous.has(url);
      const countStatusDays = (...statuses: (DayStatus | undefined)[]) =>
        periodDays.filter((day) => statuses.includes(coverage.getStatus(site, [table], day))).length;
      return {
        site_url: url,
        account_ids: site.accounts.map(({ id }) => id),
        is_nested: site.widerUrls.length > 0,
        ...(days.period.has(url)
          ? addClickChange<ComparedMetrics>(metricsByUrl.get(url) ?? NO_TRAFFIC, isCompared)
          : UNKNOWN_METRICS),
        compared_days: isCompared ? days.current.get(url)!.length : 0,
        missing_days: countStatusDays('missing'),
        incomplete_days: countStatusDays('capped', 'partial'),
        sparkline: table.isWeekly ? [] : periodDays.map((day) => dailyClicks.get(url)!.get(day) ?? null),
      };
    });
    rows.sort((a, b) => (b.period_clicks ?? -1) - (a.period_clicks ?? -1) || compareText(a.site_url, b.site_url));
    return { ...paginateRows(rows, input), ...selection.details };
  },
});
