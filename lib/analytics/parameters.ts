// The names and help texts of the analyses' parameters. This file imports nothing, so that `--help` stays fast.
// The input schemas take their descriptions from it, and a test checks that both list the same names.

export const ANALYSIS_NAMES = [
  'summary',
  'trend',
  'top',
  'sites',
  'changes',
  'brand',
  'opportunities',
  'cannibalization',
  'decay',
  'impact',
  'alerts',
  'paid-organic',
  'ads',
  'coverage',
] as const;

export const ANALYSIS_PARAMETERS = {
  account: { flag: '--account <id>', description: 'only this account (default: all)' },
  site: { flag: '--site <site>', description: 'only this site (default: all, with nested sites counted once)' },
  type: { flag: '--type <type>', description: 'the search type (default: web)' },
  source: { flag: '--source <engine>', description: 'google (the default), bing or all' },
  from: { flag: '--from <date>', description: 'the first day, as YYYY-MM-DD or YYYY-MM (default: 28 days in all)' },
  to: { flag: '--to <date>', description: 'the last day, as YYYY-MM-DD or YYYY-MM (default: the last final day)' },
  compare: { flag: '--compare <period>', description: 'previous (the default), year, none or DATE..DATE' },
  where: {
    flag: '--where <predicate>',
    description: `a filter on query, page, country, device or appearance, such as "query CONTAINS 'tent' AND page ~ '/p/'"`,
  },
  brand: { flag: '--brand <segment>', description: 'only brand or non_brand queries' },
  pageGroup: { flag: '--page-group <name>', description: 'only this group of pages' },
  queryGroup: { flag: '--query-group <name>', description: 'only this group of queries' },
  dimension: { flag: '--dimension <name>', description: 'what a row stands for, such as query or page' },
  interval: { flag: '--interval <unit>', description: 'day (the default), week or month' },
  date: { flag: '--date <date>', description: 'the day of the change (default: that of the latest annotation)' },
  status: { flag: '--status <status>', description: 'only new or lost values' },
  search: { flag: '--search <text>', description: 'only values that contain this text, in any letter case' },
  sort: { flag: '--sort <column>', description: 'the column to sort by' },
  direction: { flag: '--direction <order>', description: 'asc or desc (the default)' },
  limit: { flag: '--limit <count>', description: 'the number of rows (default: 50)' },
  offset: { flag: '--offset <count>', description: 'the number of rows to skip' },
};
