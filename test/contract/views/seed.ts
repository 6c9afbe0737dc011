import { accountReports, accountStreamsReport, buildAccountViews, syncRunsReport } from '../../../lib/core/accounts.ts';
import {
  analyticsReports,
  sitemapsReport,
  sitesReport,
  totalsReport,
} from '../../../lib/sources/search-console/reports.ts';
import { buildSearchConsoleViews } from '../../../lib/sources/search-console/views/index.ts';
import { loadSlices } from '../../support/load-slices.ts';
import {
  accounts,
  getDateBeforeEnd,
  BLOG_SITE,
  config,
  DOMAIN_SITE,
  KNOWN_ZERO_DAY,
  accountStreams,
  DIMENSIONS_BY_REPORT,
  slices,
  TODAY,
  WWW_SITE,
} from './dataset.ts';

const standardReports = analyticsReports.filter(({ name }) => name in DIMENSIONS_BY_REPORT);
const buildSlice = (report, property: string, date: string, rows, variant = '') => ({
  table: report.table,
  property,
  variant,
  origin: 'google',
  date,
  status: 'complete',
  rows,
});

const allSlices = [
  ...slices.map((slice) => ({
    ...slice,
    table: `gsc_${slice.report}`,
    property: slice.site_url,
    variant: slice.search_type,
  })),
  ...[...new Set(accountStreams.map(({ site }) => site))]
    // The last sync did not list BLOG_SITE.
    .filter((site) => site !== BLOG_SITE)
    .map((site) => buildSlice(sitesReport, site, TODAY, [{ permission_level: 'siteOwner' }])),
  buildSlice(totalsReport, KNOWN_ZERO_DAY.site_url, KNOWN_ZERO_DAY.date, [], KNOWN_ZERO_DAY.search_type),
  buildSlice(sitesReport, DOMAIN_SITE, getDateBeforeEnd(5), [{ permission_level: 'siteRestrictedUser' }]),
  buildSlice(sitemapsReport, DOMAIN_SITE, getDateBeforeEnd(5), [{ path: 'old.xml' }, { path: 'main.xml', errors: 0 }]),
  buildSlice(sitemapsReport, DOMAIN_SITE, TODAY, [{ path: 'main.xml', errors: 2, warnings: 1, submitted: 90 }]),
  buildSlice(sitemapsReport, WWW_SITE, getDateBeforeEnd(5), [{ path: 'removed.xml', errors: 1 }]),
  buildSlice(sitemapsReport, WWW_SITE, TODAY, []),
  ...accounts.flatMap(({ id, runStatus }) => [
    buildSlice(syncRunsReport, id, TODAY, [{ status: runStatus }], 'run-1'),
    buildSlice(
      accountStreamsReport,
      id,
      TODAY,
      accountStreams
        .filter(({ account }) => account === id)
        .map(({ site, type, report, startDate }) => ({
          source: 'search-console',
          property: site,
          table_name: `gsc_${report}`,
          variant: type,
          start_date: startDate,
          follows: report === 'totals' ? null : 'gsc_totals',
        })),
    ),
  ]),
];

/** Loads the dataset through the archive, as a sync does. */
export async function seedWarehouse({ warehouse, store }) {
  const reports = [...accountReports, ...standardReports, sitesReport, sitemapsReport];
  const views = [...buildAccountViews(warehouse.dialect), ...buildSearchConsoleViews(warehouse.dialect, config)];
  await loadSlices({ warehouse, store }, { reports, views }, allSlices, Date.parse(TODAY));
}
