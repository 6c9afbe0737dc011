// Determines the report's period and sections. Every figure comes from `lib/analytics`.
import { loadAccountListings } from '../../analytics/account-list.ts';
import type { AnalysisContext, Period } from '../../analytics/analysis.ts';
import { NoDataError } from '../../analytics/scope.ts';
import { selectAccounts } from '../../core/account-selection.ts';
import { mapConcurrently } from '../../core/concurrency.ts';
import type { ReportRequest } from '../../operations/html-reports.ts';
import { searchTypes } from '../../sources/search-console/config.ts';
import type { AnalysisRow } from '../dashboard/analysis-types.ts';
import { type AnalysisInput, type AnalysisRunner, createAnalysisRunner } from './analysis-runner.ts';
import { loadSearchTypeData, loadSection, type ReportScope, TOP_ROW_COUNT, toResultTable } from './load-section.ts';
import { type AdsSection, ALL_SITES, type ReportData, type Section } from './model.ts';
import { getLastWholeMonths, validatePeriodLength } from './periods.ts';

/** Each section runs several statements at once, so more would only hold more rows in memory. */
const SECTION_CONCURRENCY = 2;

/** Without Search Console data, the period follows the last final day of Ads. */
async function resolveReportPeriod(
  runAnalysis: AnalysisRunner,
  { from, to, compare, isLastMonth }: ReportRequest,
  searchType: string | undefined,
): Promise<Pick<ReportScope, 'period' | 'periodInput'>> {
  async function loadPeriod(input: AnalysisInput): Promise<Period> {
    if (searchType) return (await runAnalysis('summary', { ...input, type: searchType })).period;
    return (await runAnalysis('ads', { ...input, dimension: 'currency' })).period;
  }
  const range = isLastMonth ? getLastWholeMonths((await loadPeriod({})).lastFinalDay, 1) : { from, to };
  const period = await loadPeriod({ ...range, compare });
  validatePeriodLength(period);
  // `from` stays as requested, because the default 28 days are not compared as a month even if they are February.
  return { period, periodInput: { from: range.from, to: period.to, compare } };
}

/** A site that has lost all its traffic keeps its section, because its previous period has some. */
const hasTraffic = (row: AnalysisRow<'sites'>): boolean => Boolean(row.period_impressions || row.previous_impressions);
const hasKnownDay = (row: AnalysisRow<'sites'>): boolean => row.period_impressions !== null;

async function loadSections(scope: ReportScope, siteUrls: string[], types: string[]): Promise<Section[]> {
  const allTypeData = await mapConcurrently(types, (type) => loadSearchTypeData(scope, type), SECTION_CONCURRENCY);
  const isReported = allTypeData.some(({ sites }) => sites.some(hasTraffic)) ? hasTraffic : hasKnownDay;
  const sectionSites = siteUrls.length > 1 ? [ALL_SITES, ...siteUrls] : siteUrls;
  const pairs = sectionSites.flatMap((site) =>
    allTypeData
      .filter(({ sites }) => sites.some((row) => (site === ALL_SITES || row.site_url === site) && isReported(row)))
      .map((typeData) => ({ site, typeData })),
  );
  return mapConcurrently(pairs, ({ site, typeData }) => loadSection(scope, typeData, site), SECTION_CONCURRENCY);
}

/** Returns undefined if no ad was shown in either period, or no day of Ads has been read. */
async function loadAdsSection({ runAnalysis, periodInput }: ReportScope): Promise<AdsSection | undefined> {
  async function loadResult(dimension: string, limit?: number) {
    try {
      return await runAnalysis('ads', { ...periodInput, dimension, limit });
    } catch (error) {
      if (error instanceof NoDataError) return undefined;
      throw error;
    }
  }
  const totals = await loadResult('currency');
  if (!totals?.rows.length) return undefined;
  const loadTable = async (dimension: string) =>
    toResultTable<'ads'>((await loadResult(dimension, TOP_ROW_COUNT)) ?? { rows: [], notes: [] });
  const [campaigns, searchTerms] = await Promise.all([loadTable('campaign'), loadTable('searchTerm')]);
  return { totals: toResultTable<'ads'>(totals), campaigns, searchTerms };
}

/** Throws NoDataError if the selected accounts have no final day in the period. */
export async function loadReportData(
  context: AnalysisContext,
  request: ReportRequest,
): Promise<Omit<ReportData, 'generatedOn'>> {
  const { account } = request;
  // The analyses see no other account, so no other account's data can reach the file.
  const accountContext = { ...context, config: { accounts: selectAccounts(context.config, account) } };
  const runAnalysis = createAnalysisRunner(accountContext);
  const accounts = await loadAccountListings(accountContext);
  const sites = accounts.flatMap((listing) => listing.sites);
  const types = searchTypes.filter((type) => sites.some((site) => site.searchTypes.includes(type)));
  if (types.length === 0 && !accounts.some(({ hasAds }) => hasAds)) {
    throw new NoDataError(
      `The warehouse contains no Search Console data${account === undefined ? '' : ` for account "${account}"`}.`,
      'Run `searchlode sync`. If it has already run, `searchlode status` lists its failures.',
    );
  }

  const scope = { runAnalysis, accounts, ...(await resolveReportPeriod(runAnalysis, request, types[0])) };
  const { period } = scope;
  const siteUrls = [...new Set(sites.map(({ url }) => url))].toSorted();
  const sections = await loadSections(scope, siteUrls, types);
  const ads = await loadAdsSection(scope);
  if (sections.length === 0 && !ads) {
    throw new NoDataError(
      `There is no data from ${period.from} to ${period.to}.`,
      `Choose --from and --to within the stored days, which end on ${period.lastFinalDay}.`,
    );
  }
  const sitesWithoutData = siteUrls.filter((url) => !sections.some(({ site }) => site === url));
  return { account, period, sections, ads, sitesWithoutData };
}
