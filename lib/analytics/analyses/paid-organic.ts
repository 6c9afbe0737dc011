import * as z from 'zod';
import { type Day, listDays } from '../../core/dates.ts';
import { UsageError } from '../../core/errors.ts';
import { buildSearchTermsSource, loadAdsScope, MICROS_PER_UNIT, SEARCH_TERMS_TABLE } from '../ads-tables.ts';
import { defineAnalysis, paginateRows, type Period } from '../analysis.ts';
import { Coverage, type DaySelection, KNOWN_STATUSES } from '../coverage.ts';
import { buildFactsSubquery, buildSelectionCondition } from '../facts.ts';
import { buildFilters, type Filter, joinFilters, listFilterColumns } from '../filters.ts';
import { buildInputSchema, filterShape, paginationShape, rangeShape, scopeShape, searchSchema } from '../input.ts';
import { nullableNumber, sumBy } from '../metrics.ts';
import { resolvePeriod } from '../periods.ts';
import { addNotes, buildResultDetails } from '../result-details.ts';
import { listAccounts, loadScope, type Scope, selectScopeTable } from '../scope.ts';
import { querySortedPage } from '../sorted-page.ts';
import { buildSum } from '../sql.ts';
import type { FactTable } from '../tables.ts';

const rowSchema = z.object({
  account_id: z.string(),
  query: z.string(),
  currency_code: z.string().describe('A term that was bought in two currencies has two rows.'),
  cost: z.number(),
  paid_clicks: z.int(),
  paid_impressions: z.int(),
  conversions: z.number(),
  organic_clicks: z.int(),
  organic_impressions: z.int(),
  organic_position: nullableNumber,
  compared_days: z.int().describe('The days that both sources have.'),
});
type PaidOrganicRow = z.output<typeof rowSchema>;

interface Source {
  scope: Scope;
  table: FactTable;
  coverage: Coverage;
}

interface SharedDays {
  accountId: string;
  dayCount: number;
  organic: DaySelection;
  paid: DaySelection;
}

const listAccountSites = ({ scope }: Source, accountId: string) =>
  scope.sites.filter(({ accounts }) => accounts.some(({ id }) => id === accountId));

/** Selects the days that are known for all of the account's sites, and for all its customers that have any in `period`. */
function selectSharedDays(accountId: string, organicSource: Source, paidSource: Source, period: Period): SharedDays {
  const sites = listAccountSites(organicSource, accountId);
  const organic = organicSource.coverage.selectKnownDays([organicSource.table], period, sites);
  const paid = paidSource.coverage.selectKnownDays([paidSource.table], period, listAccountSites(paidSource, accountId));
  const organicDays = new Set([...organic.values()].flat());
  const paidDaySets = [...paid.values()].map((days) => new Set(days));
  const isShared = (day: Day) =>
    paid.size > 0 &&
    paidDaySets.every((days) => days.has(day)) &&
    organicDays.has(day) &&
    organicSource.coverage.hasOnlyStatuses(KNOWN_STATUSES, [organicSource.table], day, sites);
  const sharedDays = new Set(listDays(period).filter(isShared));
  const restrictDays = (selection: DaySelection) =>
    new Map([...selection].map(([key, days]) => [key, days.filter((day) => sharedDays.has(day))]));
  return { accountId, dayCount: sharedDays.size, organic: restrictDays(organic), paid: restrictDays(paid) };
}

/** Combines both sides with UNION ALL, because a join on text would ignore trailing blanks on Redshift. */
function buildAccountQuery(
  { scope, table }: Source,
  filters: readonly Filter[],
  { accountId, dayCount, organic, paid }: SharedDays,
): string {
  const { dialect } = scope;
  const integerZero = dialect.castToInteger('0');
  const floatZero = dialect.castToFloat('0');
  const sumOverQuery = (column: string) =>
    `SUM(SUM(u.${column})) OVER (PARTITION BY ${dialect.buildGroupingKey('u.query')})`;
  // The brand and group filters choose an account's definitions by `site_url`.
  const siteUrl = dialect.quoteLiteral([...organic.keys()][0]!);
  return `SELECT ${dialect.quoteLiteral(accountId)} AS account_id, ${dayCount} AS compared_days, f.* FROM (
  SELECT ${siteUrl} AS site_url, u.query AS query, u.currency_code AS currency_code,
    ${dialect.castToFloat('SUM(u.cost_micros)')} / ${MICROS_PER_UNIT} AS cost, SUM(u.paid_conversions) AS conversions,
    ${buildSum(dialect, 'u.clicks', 'u.is_paid = 1')} AS paid_clicks, ${buildSum(dialect, 'u.impressions', 'u.is_paid = 1')} AS paid_impressions,
    ${dialect.castToInteger(sumOverQuery('free_clicks'))} AS organic_clicks, ${dialect.castToInteger(sumOverQuery('free_impressions'))} AS organic_impressions,
    ${sumOverQuery('weighted_position')} / NULLIF(${sumOverQuery('free_impressions')}, 0) AS organic_position, MAX(u.is_paid) AS has_cost
  FROM (
    SELECT 1 AS is_paid, f.search_term AS query, f.currency_code AS currency_code, f.cost_micros AS cost_micros, f.conversions AS paid_conversions,
      f.clicks AS clicks, f.impressions AS impressions, ${integerZero} AS free_clicks, ${integerZero} AS free_impressions, ${floatZero} AS weighted_position
    FROM ${buildSearchTermsSource(dialect)} AS f WHERE ${buildSelectionCondition(dialect, 'f.customer_id', [paid])}
    UNION ALL
    SELECT 0, r.query, '', ${integerZero}, ${floatZero}, ${integerZero}, ${integerZero}, r.clicks, r.impressions, r.weighted_position
    FROM ${buildFactsSubquery(scope, { table, filters: [], days: { period: organic }, columns: { query: 'f.query' } })} AS r
  ) AS u GROUP BY ${dialect.buildGroupingKey('u.query')}, u.currency_code
) AS f WHERE f.has_cost = 1 AND ${joinFilters(filters)}`;
}

export const paidOrganicAnalysis = defineAnalysis({
  name: 'paid-organic',
  description:
    'Paid search terms and their cost, beside their organic clicks and position, on the days that both sources have.',
  inputSchema: buildInputSchema({
    ...scopeShape,
    ...rangeShape,
    ...filterShape,
    ...paginationShape,
    search: searchSchema,
  }),
  rowSchema,
  async execute(input, context) {
    const { dialect } = context;
    const [scope, adsScope] = await Promise.all([
      loadScope(input, context),
      loadAdsScope({ account: input.account }, context, SEARCH_TERMS_TABLE),
    ]);
    const filters = buildFilters(scope, input);
    if (listFilterColumns(filters).some((column) => column !== 'query')) {
      throw new UsageError(
        'Paid search terms have no page, country, device or appearance.',
        'Filter by query, brand or query group only.',
      );
    }
    if (input.search)
      filters.push({
        columns: ['query'],
        condition: dialect.containsIgnoreCase('f.query', input.search),
      });
    const table = selectScopeTable(scope, ['query']);
    const period = resolvePeriod(input, [scope.lastFinalDay, adsScope.lastFinalDay].toSorted()[0]!);
    const [coverage, adsCoverage] = await Promise.all([
      Coverage.load(scope, [table], [period]),
      Coverage.load(adsScope, [], [period]),
    ]);
    const organicSource = { scope, table, coverage };
    const paidSource = { scope: adsScope, table: SEARCH_TERMS_TABLE, coverage: adsCoverage };
    const accountDays = listAccounts(adsScope).map(({ id }) => selectSharedDays(id, organicSource, paidSource, period));

    const accountPages = await Promise.all(
      accountDays
        .filter(({ dayCount }) => dayCount > 0)
        .map((days) =>
          querySortedPage<PaidOrganicRow>(scope, buildAccountQuery(organicSource, filters, days), {
            order: `p.paid_clicks DESC, p.paid_impressions DESC, p.currency_code, ${dialect.buildGroupingKey('p.query')}`,
            limit: input.offset + input.limit,
            offset: 0,
          }),
        ),
    );
    const rows = accountPages
      .flatMap((page) => page.rows)
      .toSorted((a, b) => b.paid_clicks - a.paid_clicks || b.paid_impressions - a.paid_impressions);
    const comparedDays = new Map(accountDays.flatMap(({ organic }) => [...organic]));
    const details = buildResultDetails({ scope, coverage, tables: [table], period, comparedDays });
    const notes = accountDays
      .filter(({ dayCount }) => dayCount < details.coverage.dayCount)
      .map(({ accountId, dayCount }) => ({
        code: 'comparison' as const,
        message: `Both sources have ${dayCount} of the ${details.coverage.dayCount} days for the account ${accountId}.`,
      }));
    return {
      rows: paginateRows(rows, input).rows,
      totalRowCount: sumBy(accountPages, (page) => page.totalRowCount),
      ...addNotes(details, ...notes),
    };
  },
});
