import { buildCountedDaysSubquery } from '../../../analytics/counted-days.ts';
import { buildJoinCondition, buildSelectList, DAY_COLUMNS } from '../../../analytics/sql.ts';
import type { Dialect, View } from '../../../core/warehouse.ts';

const METRIC_COLUMNS = ['clicks', 'impressions', 'ctr', '"position"', 'weighted_position', 'data_state'];

const buildAccountWebView = (dialect: Dialect, suffix: string, table: string, dimensions: string[]): View => ({
  name: `gsc_account_web_${suffix}`,
  description: `The web search rows of \`${table}\` for each account, from its start date. One account's rows are safe \
to sum: a site is left out on days when a wider site of the account holds its traffic.`,
  select: `SELECT a.account_id AS account_id, ${buildSelectList('f', ['site_url', 'date', ...dimensions, ...METRIC_COLUMNS])}
FROM ${dialect.qualifyTable(table)} AS f
INNER JOIN ${buildCountedDaysSubquery(dialect, table)} AS a ON ${buildJoinCondition('a', 'f', DAY_COLUMNS)}
WHERE f.search_type = 'web'`,
});

export const buildAccountWebViews = (dialect: Dialect): View[] => [
  buildAccountWebView(dialect, 'totals', 'gsc_totals', []),
  buildAccountWebView(dialect, 'queries', 'gsc_by_query', ['query']),
  buildAccountWebView(dialect, 'pages', 'gsc_by_page', ['page']),
];
