import { expect } from 'vitest';
import type { WarehouseKind } from '../../support/warehouses.ts';
import { buildColumn, report } from './fixture.ts';

const DESCRIPTION = "It's `quoted`; a\\b.";

const COMMENT_QUERIES = {
  duckdb: `SELECT table_name AS name, comment FROM duckdb_tables() UNION ALL SELECT view_name, comment FROM duckdb_views()
    UNION ALL SELECT table_name || '.' || column_name, comment FROM duckdb_columns()`,
  redshift: `SELECT c.relname || COALESCE('.' || a.attname, '') AS name, d.description AS comment FROM pg_description AS d
    JOIN pg_class AS c ON c."oid" = d.objoid LEFT JOIN pg_attribute AS a ON a.attrelid = c."oid" AND a.attnum = d.objsubid`,
  postgres: `SELECT c.relname || COALESCE('.' || a.attname, '') AS name, d.description AS comment FROM pg_description AS d
    JOIN pg_class AS c ON c.oid = d.objoid LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = d.objsubid
    WHERE pg_table_is_visible(c.oid)`,
  clickhouse: `SELECT name, comment FROM system.tables UNION ALL SELECT table || '.' || name, comment FROM system.columns`,
};

/** Migrates a table that is wider than one Redshift transaction, changes its descriptions, and checks the comments. */
export async function expectStoredComments(kind: WarehouseKind, fixture) {
  const columns = Array.from({ length: 45 }, (_, index) => buildColumn(`value_${index}`, 'bigint'));
  const wideReport = { ...report, table: 'described', key: [], columns };
  const view = { name: 'described_view', description: 'Before.', select: 'SELECT 1 AS one' };
  await fixture.migrate([report, wideReport], [view]);

  const changedColumns = columns.with(44, { ...columns[44], description: DESCRIPTION });
  await fixture.migrate(
    [report, { ...wideReport, description: DESCRIPTION, columns: changedColumns }],
    [{ ...view, description: DESCRIPTION }],
  );

  const rows = await fixture.executeSql(COMMENT_QUERIES[kind]);
  expect(Object.fromEntries(rows.map(({ name, comment }) => [name, comment]))).toMatchObject({
    described: DESCRIPTION,
    described_view: DESCRIPTION,
    'described.value_0': 'value_0',
    'described.value_44': DESCRIPTION,
    'sync_slices.date': 'The day.',
  });
}
