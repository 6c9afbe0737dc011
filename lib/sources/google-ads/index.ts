import type { SecretRef } from '../../core/ports.ts';
import type { Connector } from '../../core/source.ts';
import { defineSourcePlugin } from '../plugin.ts';
import { validateGoogleAdsConfig } from './config-validation.ts';
import {
  adsReportSchema,
  GOOGLE_ADS,
  type GoogleAdsConfig,
  type GoogleAdsSettings,
  googleAdsSchema,
  isAdsReport,
} from './config.ts';
import { coversCustomer, type DiscoveryParams, planDiscovery, selectCustomers } from './customers.ts';
import { computeHealth } from './health.ts';
import { type ExtractParams, planTasks } from './plan.ts';
import { type AdsReport, isReportAvailable, listAdsReports, matchesStoredReport } from './reports.ts';
import { type AdsState, stateSchema } from './state.ts';
import { buildPaidAndOrganicView } from './views.ts';

interface AdsAccount {
  credentials: SecretRef;
  settings: GoogleAdsSettings;
  reports: AdsReport[];
}

/** The modules that call Google are imported on first use, so that planning does not load the OAuth library. */
function createConnector(config: GoogleAdsConfig): Connector<ExtractParams, AdsState, DiscoveryParams> {
  const allReports = listAdsReports(config);
  const accounts = new Map<string, AdsAccount>();
  for (const { id, credentials, googleAds: settings } of config.accounts) {
    if (!credentials || !settings) continue;
    const reports = allReports.filter(
      (report) => isReportAvailable(report, id) && (settings.reports?.includes(report.name) ?? true),
    );
    accounts.set(id, { credentials, settings, reports });
  }
  const getAccount = (accountId: string) => accounts.get(accountId)!;

  return {
    name: GOOGLE_ADS,
    reports: accounts.size > 0 ? allReports : [],
    properties: {
      getCredentialsRef: (accountId) => accounts.get(accountId)?.credentials,
      planDiscovery(accountId) {
        const { credentials, settings } = getAccount(accountId);
        return planDiscovery(credentials, settings);
      },
      async discover(task, context) {
        const { discoverCustomers } = await import('./discover.ts');
        return discoverCustomers(task, context);
      },
      listReadable: ({ properties }) => properties.filter(({ details }) => !details?.isDisabled),
      select: (accountId, discovery) => selectCustomers(getAccount(accountId).settings, discovery),
      covers: (accountId, property, discovery) =>
        accounts.has(accountId) && coversCustomer(getAccount(accountId).settings, property, discovery),
      listNames: (accountId) => getAccount(accountId).settings.customers ?? [],
    },
    planner: {
      listStreams(accountId) {
        const { settings, reports } = getAccount(accountId);
        return reports.map(({ table }) => ({ table, variant: '', from: settings.startDate }));
      },
      planTasks(input) {
        const { settings, reports } = getAccount(input.accountId);
        return planTasks(input, settings, reports);
      },
      getHealth(input) {
        const { settings, reports } = getAccount(input.accountId);
        return computeHealth(input, settings, reports);
      },
    },
    async *extract(task, context) {
      const { extractReport } = await import('./extract.ts');
      const report = allReports.find(({ table }) => table === task.table)!;
      yield* extractReport(task, context, report);
    },
    async checkConnection(accountId, dependencies) {
      const { checkConnection } = await import('./check.ts');
      const { credentials, settings, reports } = getAccount(accountId);
      return checkConnection(credentials, settings, reports, dependencies);
    },
    acceptsStoredReport: (storedReport) =>
      config.customReports.filter(isAdsReport).some((settings) => matchesStoredReport(settings, storedReport)),
    buildViews: (dialect) => (accounts.size > 0 ? [buildPaidAndOrganicView(dialect)] : []),
  };
}

export const googleAdsPlugin = defineSourcePlugin({
  configKey: 'googleAds',
  configSchema: googleAdsSchema,
  description: 'Reads Google Ads. `{}` takes every default.',
  accountCredentials: { propertyListKey: 'customers' },
  customReports: { schema: adsReportSchema, matches: isAdsReport },
  stateSchema,
  validateConfig: validateGoogleAdsConfig,
  createConnector,
});
