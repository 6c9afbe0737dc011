import { buildCountedDaysSubquery } from '../../../analytics/counted-days.ts';
import { buildBrandCondition } from '../../../analytics/patterns.ts';
import { sliceVersionsTable } from '../../../core/slice-versions.ts';
import type { Dialect, View } from '../../../core/warehouse.ts';
import type { SearchConsoleConfig } from '../config.ts';
import { totalsReport } from '../reports.ts';
import {
  buildColumnList,
  buildJoinCondition,
  DAY_COLUMNS,
  buildMetricColumns,
  buildSelectList,
  buildSum,
} from '../../../analytics/sql.ts';

const GROUP_COLUMNS = ['account_id', ...DAY_COLUMNS, 'segment'];
const QUERY_TABLE = 'gsc_by_query';

export function buildBrandView(dialect: Dialect, { accounts }: SearchConsoleConfig): View {
  const brandedAccounts = accounts.flatMap(({ id, searchConsole }) =>
    searchConsole?.brandTerms.length ? [{ id: dialect.quoteLiteral(id), searchConsole }] : [],
  );
  const brandCases = brandedAccounts.map(
    ({ id, searchConsole }) =>
      `\n      WHEN a.account_id = ${id} AND ${buildBrandCondition(dialect, 'f.query', searchConsole)} THEN 'brand'`,
  );
  // An IN list cannot be empty.
  const accountIdList = brandedAccounts.map(({ id }) => id).join(', ') || "''";
  const buildRemainder = (column: string) =>
    buildSum(dialect, `CASE WHEN s.table_name = '${QUERY_TABLE}' THEN -s.${column} ELSE s.${column} END`);
  return {
    name: 'gsc_brand_daily',
    description: `Brand against non-brand, by day, for each account with \`brandTerms\`. \`segment\` is \`brand\` for \
queries that contain a term as whole words, \`non_brand\` for the others, and \`anonymised\` for the rest of the \
day's totals. A day whose queries are missing has no rows. A site is left out on days when a wider site of the \
account holds its traffic.`,
    select: `SELECT ${buildSelectList('q', GROUP_COLUMNS)},
  ${buildMetricColumns(dialect, 'q')}
FROM (
  SELECT a.account_id AS account_id, ${buildSelectList('f', [...DAY_COLUMNS, 'clicks', 'impressions', 'weighted_position'])},
    CASE WHEN f.query IS NULL THEN 'anonymised'${brandCases.join('')}
      ELSE 'non_brand' END AS segment
  FROM (
    SELECT ${buildSelectList('r', [...DAY_COLUMNS, 'query', 'clicks', 'impressions', 'weighted_position'])}
    FROM ${dialect.qualifyTable(QUERY_TABLE)} AS r
    UNION ALL
    SELECT s.property, s.variant, s.date, NULL, ${buildRemainder('clicks')}, ${buildRemainder('impressions')}, NULL
    FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s WHERE s.table_name IN ('${totalsReport.table}', '${QUERY_TABLE}')
    GROUP BY s.property, s.variant, s.date
    HAVING COUNT(*) = 2 AND (${buildRemainder('clicks')} <> 0 OR ${buildRemainder('impressions')} <> 0)
  ) AS f
  INNER JOIN ${buildCountedDaysSubquery(dialect, QUERY_TABLE)} AS a ON ${buildJoinCondition('a', 'f', DAY_COLUMNS)}
  WHERE a.account_id IN (${accountIdList})
) AS q
GROUP BY ${buildColumnList('q', GROUP_COLUMNS)}`,
  };
}
