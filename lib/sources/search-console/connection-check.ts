import pLimit from 'p-limit';
import { addDays, toPacificDay } from '../../core/dates.ts';
import { toFailure } from '../../core/errors.ts';
import type { Clock, SecretRef } from '../../core/ports.ts';
import type { CheckResult } from '../../core/check-result.ts';
import type { SourceDependencies } from '../../core/source.ts';
import { createUnmeteredContext } from '../../core/unmetered-context.ts';
import { retryAfterRateLimit } from '../../core/rate-limit-retry.ts';
import { SearchConsoleApi } from './api.ts';
import { checkBulkExport } from './bulk-export/connection-check.ts';
import type { SearchConsoleSettings } from './config.ts';
import { isSiteConfigured, selectSites } from './sites.ts';
import type { SiteList } from './types.ts';

const SIGN_IN_CHECK_NAME = 'Search Console sign-in';
const SAMPLE_DAY_COUNT = 28;
/** This concurrency stays under Google's rate limit without a rate limiter. */
const MAX_CONCURRENT_CHECKS = 4;

async function checkSite(api: SearchConsoleApi, site: string, clock: Clock): Promise<CheckResult> {
  const endDate = toPacificDay(clock.now());
  const request = { startDate: addDays(endDate, -SAMPLE_DAY_COUNT), endDate };
  try {
    const { rows } = await retryAfterRateLimit(clock, () => api.queryAnalytics(site, request));
    return { name: site, detail: `${rows?.[0]?.clicks ?? 0} web clicks in the last ${SAMPLE_DAY_COUNT} days` };
  } catch (error) {
    return { name: site, failure: toFailure(error) };
  }
}

export async function checkConnection(
  credentialsRef: SecretRef,
  settings: SearchConsoleSettings,
  dependencies: SourceDependencies,
): Promise<CheckResult[]> {
  let api: SearchConsoleApi;
  let siteList: SiteList;
  try {
    api = await SearchConsoleApi.open(createUnmeteredContext(dependencies), credentialsRef);
    siteList = await retryAfterRateLimit(dependencies.clock, () => api.listSites());
  } catch (error) {
    return [{ name: SIGN_IN_CHECK_NAME, failure: toFailure(error) }];
  }
  const { properties, failures } = selectSites(settings, siteList);
  const siteResults = await pLimit(MAX_CONCURRENT_CHECKS).map(properties, ({ id }) =>
    checkSite(api, id, dependencies.clock),
  );
  const exportContext = {
    ...dependencies,
    credentialsRef,
    isSiteConfigured: (site: string) => isSiteConfigured(settings, site),
  };
  const exportResults = await pLimit(MAX_CONCURRENT_CHECKS).map(settings.bulkExport ?? [], (dataset) =>
    checkBulkExport(dataset, exportContext),
  );
  return [
    { name: SIGN_IN_CHECK_NAME, detail: siteList.label },
    ...failures.map((failure) => ({ name: failure.property ?? 'Sites', failure })),
    ...siteResults,
    ...exportResults,
  ];
}
