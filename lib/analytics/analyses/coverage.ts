import * as z from 'zod';
import { type Day, listDays } from '../../core/dates.ts';
import { defineAnalysis, paginateRows } from '../analysis.ts';
import { Coverage, DAY_STATUSES } from '../coverage.ts';
import { buildInputSchema, rangeShape, scopeShape, unlimitedPaginationShape } from '../input.ts';
import { divideOrNull, nullableCount, nullableNumber } from '../metrics.ts';
import { resolvePeriod } from '../periods.ts';
import { buildResultDetails } from '../result-details.ts';
import { loadScope, type Scope, selectScopeTable, type Site } from '../scope.ts';

const rowSchema = z.object({
  site_url: z.string(),
  date: z.string(),
  status: z.enum(DAY_STATUSES).describe("The worst status among the site's reports."),
  reports: z.array(z.string()).describe('The reports that have that status, unless it is `complete`.'),
  clicks: nullableCount,
  anonymised_clicks: nullableCount.describe('The clicks that no stored query accounts for.'),
  anonymised_share: nullableNumber,
});

function describeDay(scope: Scope, coverage: Coverage, site: Site, day: Day): z.output<typeof rowSchema> | undefined {
  const { totals, breakdowns } = scope.tables;
  const tables = [totals, ...breakdowns].filter((table) => coverage.getSlice(site, table, day));
  if (tables.length === 0) return undefined;
  const status = coverage.getStatus(site, tables, day)!;
  const [clicks = null, queryClicks = null] = [totals, selectScopeTable(scope, ['query'])].map((table) =>
    coverage.isKnown(site, [table], day) ? coverage.getSlice(site, table, day)!.clicks : null,
  );
  const anonymisedClicks = clicks === null || queryClicks === null ? null : clicks - queryClicks;
  return {
    site_url: site.url,
    date: day,
    status,
    reports:
      status === 'complete'
        ? []
        : tables.filter((table) => coverage.getStatus(site, [table], day) === status).map(({ report }) => report),
    clicks,
    anonymised_clicks: anonymisedClicks,
    anonymised_share: anonymisedClicks === null ? null : divideOrNull(anonymisedClicks, clicks!),
  };
}

export const coverageAnalysis = defineAnalysis({
  name: 'coverage',
  description:
    "A calendar of each site's days: whether each is complete, partial, capped, fresh or missing, and its share of anonymised clicks.",
  inputSchema: buildInputSchema({ ...scopeShape, ...rangeShape, ...unlimitedPaginationShape }),
  rowSchema,
  async execute(input, context) {
    const scope = await loadScope(input, context);
    const period = resolvePeriod(input, scope.lastFinalDay);
    const coverage = await Coverage.load(scope, scope.tables.breakdowns, [period]);
    const days = listDays(period);
    const rows = scope.sites.flatMap((site) => days.flatMap((day) => describeDay(scope, coverage, site, day) ?? []));
    return {
      ...paginateRows(rows, input),
      ...buildResultDetails({ scope, coverage, tables: [scope.tables.totals], period }),
    };
  },
});
