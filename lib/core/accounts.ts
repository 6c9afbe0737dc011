// The pipeline's records of each account. They are delivered and loaded like any report, so a replay restores them.
import type { PropertyRef } from './archive.ts';
import { buildLatestSliceView } from './slice-versions.ts';
import { MAX_PROPERTY_BYTES, type Report } from './report.ts';
import type { Dialect, View } from './warehouse.ts';

export const ACCOUNTS_SOURCE = 'accounts';

export const toAccountRef = (accountId: string): PropertyRef => ({ source: ACCOUNTS_SOURCE, property: accountId });

export const syncRunsReport: Report = {
  name: 'runs',
  source: ACCOUNTS_SOURCE,
  table: 'sync_runs',
  description: 'One row for each run and account, dated in UTC.',
  propertyColumn: 'account_id',
  variantColumn: 'run_id',
  key: [],
  columns: [
    { name: 'status', type: 'text', description: '`ok`, `partial` or `failed`.' },
    { name: 'started_at', type: 'timestamp', description: 'When the run was requested.' },
    { name: 'finished_at', type: 'timestamp', description: 'When its last read ended.' },
    { name: 'requests', type: 'bigint', description: 'Requests made to Google.' },
    { name: 'slices', type: 'bigint', description: 'Slices delivered.' },
    { name: 'row_count', type: 'bigint', description: 'Rows delivered.' },
    {
      name: 'cleaned_values',
      type: 'bigint',
      description: 'Text values that were sanitized or truncated to fit the warehouse.',
    },
    { name: 'failure_count', type: 'bigint', description: 'Failures.' },
    { name: 'failures', type: 'text', bytes: 16_384, description: 'Their messages, one on each line.' },
  ],
};

export const accountStreamsReport: Report = {
  name: 'account_streams',
  source: ACCOUNTS_SOURCE,
  table: 'account_streams_history',
  description: 'The streams that each account keeps, on each day that they changed.',
  propertyColumn: 'account_id',
  key: ['source', 'property', 'table_name', 'variant'],
  columns: [
    { name: 'source', type: 'text', description: '`search-console`, `google-ads`, `web-search` or `bing`.' },
    { name: 'property', type: 'text', bytes: MAX_PROPERTY_BYTES, description: 'A site, customer or engine.' },
    { name: 'table_name', type: 'text', description: 'The table that the stream fills.' },
    { name: 'variant', type: 'text', description: 'The search type, or empty.' },
    { name: 'start_date', type: 'date', description: 'The configured start date, if any.' },
    { name: 'follows', type: 'text', description: 'The table that shows which days it should have, if any.' },
  ],
};

export const accountReports = [syncRunsReport, accountStreamsReport];

export const buildAccountViews = (dialect: Dialect): View[] => [
  buildLatestSliceView(dialect, accountStreamsReport, 'account_streams', 'The streams that each account keeps.'),
  {
    name: 'account_properties',
    description: 'The properties of each account.',
    select: `SELECT DISTINCT "account_id", "source", "property" FROM ${dialect.qualifyTable('account_streams')}`,
  },
];
