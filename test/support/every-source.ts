import * as reportDefinitions from '../../lib/sources/search-console/reports.ts';

const optInReports = Object.values(reportDefinitions)
  .flat()
  .filter((report) => report.optIn);

/** An account that has every report and view of the product. */
export const accountWithEverySource = {
  id: 'acme',
  credentials: { file: 'google.json' },
  searchConsole: { reports: optInReports.map(({ name }) => name) },
  googleAds: {},
  bing: { apiKey: { file: 'bing.key' } },
  webSearch: {
    engine: 'projects/p/locations/global/collections/default_collection/engines/e',
    apiKey: { file: 'key' },
    queries: ['tent'],
  },
};
