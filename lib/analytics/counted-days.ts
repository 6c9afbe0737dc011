// The account scope in SQL, for the views. `Coverage.selectKnownDays` applies the same rule in the analyses.
import { sliceVersionsTable } from '../core/slice-versions.ts';
import type { Dialect } from '../core/warehouse.ts';
import { buildFlag } from './sql.ts';
import { SEARCH_CONSOLE_TABLES } from './tables.ts';

/**
 * Selects the `account_id`, `site_url`, `search_type` and `date` of each slice of `table` that an account counts: it
 * keeps the slice, and keeps none of a wider site that has traffic on that day.
 */
export function buildCountedDaysSubquery(dialect: Dialect, table: string): string {
  const keptDays = `SELECT a.account_id AS account_id, s.property AS property, s.variant AS search_type, s.date AS "date",
      MAX(s.row_count) AS row_count
    FROM ${dialect.qualifyTable(sliceVersionsTable.table)} AS s
    INNER JOIN ${dialect.qualifyTable('account_streams')} AS a ON a.property = s.property AND a.variant = s.variant
    WHERE s.table_name IN ('${table}', '${SEARCH_CONSOLE_TABLES.totals.table}') AND a.table_name = '${table}'
      AND (a.start_date IS NULL OR s.date >= a.start_date)
    GROUP BY a.account_id, s.property, s.variant, s.date HAVING MAX(${buildFlag(`s.table_name = '${table}'`)}) = 1`;
  return `(
  SELECT k.account_id AS account_id, h.site_url AS site_url, k.search_type AS search_type, k.date AS "date"
  FROM (
    ${keptDays}
  ) AS k
  INNER JOIN (
    SELECT n.site_url AS site_url, n.wider_site_url AS wider_site_url FROM ${dialect.qualifyTable('gsc_nested_sites')} AS n
    UNION ALL
    SELECT DISTINCT p.property, p.property FROM ${dialect.qualifyTable('account_properties')} AS p
  ) AS h ON h.wider_site_url = k.property
  GROUP BY k.account_id, h.site_url, k.search_type, k.date
  HAVING MAX(${buildFlag('h.site_url = k.property')}) = 1 AND MAX(${buildFlag('h.site_url <> k.property AND k.row_count > 0')}) = 0
)`;
}
