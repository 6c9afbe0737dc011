// The steps of a load, for warehouses that have transactions. All steps of one batch run in one transaction.
import { getFileColumns } from '../../core/report.ts';
import { buildSliceJoinCondition, listSliceKeyColumns, SLICE_VERSION_KEY } from '../../core/slice-join.ts';
import { sliceVersionsTable } from '../../core/slice-versions.ts';
import type { Dialect, LoadBatch } from '../../core/warehouse.ts';
import { formatSqlTimestamp, joinColumnNames } from './ddl.ts';
import { purgesTable } from './internal-tables.ts';
import { deliveredSliceColumns } from './staging.ts';

/** A temporary table of every slice of every delivery in the batch. */
export const STAGED_SLICES = 'searchlode_staged_slices';
/** A temporary table of the slices to load. `replaced_version` is NULL for a slice that is loaded for the first time. */
export const NEWEST_SLICES = 'searchlode_newest_slices';
/** A temporary table or view of the rows in the deliveries' files. */
export const STAGED_ROWS = 'searchlode_staged_rows';

/** Each warehouse implements the steps that have no `sql`. */
export type LoadStep =
  /** Waits until no other writer is running. */
  | { kind: 'lock' }
  /** Creates STAGED_SLICES. */
  | { kind: 'stageSlices' }
  /** Creates STAGED_ROWS. */
  | { kind: 'stageRows' }
  /** Fails the load unless `sql` returns a `mismatch_count` of 0. */
  | { kind: 'checkRowCounts'; sql: string }
  | { kind: 'selectNewestSlices' | 'deleteRows' | 'insertRows' | 'deleteVersions' | 'insertVersions'; sql: string };

/** A loaded version is loaded again if an earlier release gave it another status. */
function buildNewestSlicesSql(dialect: Dialect, { report, force }: LoadBatch): string {
  const isSameSlice = buildSliceJoinCondition(SLICE_VERSION_KEY, 'l', 'n');
  return `CREATE TEMP TABLE ${NEWEST_SLICES} AS
SELECT ${joinColumnNames(deliveredSliceColumns, 'n.')}, l."version" AS "replaced_version"
FROM (
  SELECT s.*, ROW_NUMBER() OVER (PARTITION BY s."property", s."variant", s."date" ORDER BY s."version" DESC) AS "version_rank"
  FROM ${STAGED_SLICES} AS s
  LEFT JOIN ${dialect.qualifyTable(purgesTable.table)} AS p ON p."property_hash" = s."property_hash" AND p."stamp" >= s."stamp"
  WHERE p."stamp" IS NULL
) AS n
LEFT JOIN ${dialect.qualifyTable(sliceVersionsTable.table)} AS l ON l."table_name" = ${dialect.quoteLiteral(report.table)} AND ${isSameSlice}
WHERE n."version_rank" = 1 AND (l."version" IS NULL OR n."version" ${force ? '>=' : '>'} l."version"
  OR (n."version" = l."version" AND n."status" <> l."status"))`;
}

/** A literal date range lets the warehouse skip every storage block outside it. */
function buildDateRangePredicate(dialect: Dialect, { deliveries }: LoadBatch): string {
  const dates = deliveries.flatMap(({ slices }) => slices.map(({ date }) => date)).toSorted();
  return `BETWEEN ${dialect.quoteLiteral(dates[0] ?? '')} AND ${dialect.quoteLiteral(dates.at(-1) ?? '')}`;
}

/** `now` (epoch milliseconds) becomes the `loaded_at` of the inserted rows. */
export function buildLoadSteps(dialect: Dialect, batch: LoadBatch, now: number): LoadStep[] {
  const { report } = batch;
  const reportTable = dialect.qualifyTable(report.table);
  const reportAlias = `"${report.table}"`;
  const versionsTable = dialect.qualifyTable(sliceVersionsTable.table);
  const versionsAlias = `"${sliceVersionsTable.table}"`;
  const loadedAt = `CAST('${formatSqlTimestamp(now)}' AS TIMESTAMP)`;
  const dateRange = buildDateRangePredicate(dialect, batch);
  const fileColumns = getFileColumns(report);
  const sliceKeyColumns = listSliceKeyColumns(report).join(', ');

  return [
    // Without the lock, two loaders could both find that their version of a slice is newer than the loaded one.
    { kind: 'lock' },
    { kind: 'stageSlices' },
    { kind: 'selectNewestSlices', sql: buildNewestSlicesSql(dialect, batch) },
    { kind: 'stageRows' },
    {
      kind: 'deleteRows',
      sql: `DELETE FROM ${reportTable} USING ${NEWEST_SLICES} AS n
WHERE ${buildSliceJoinCondition(report, reportAlias, 'n')} AND ${reportAlias}."date" ${dateRange}`,
    },
    {
      kind: 'insertRows',
      sql: `INSERT INTO ${reportTable} (${joinColumnNames(fileColumns)}, "loaded_at")
SELECT ${joinColumnNames(fileColumns, 's.')}, ${loadedAt}
FROM ${STAGED_ROWS} AS s
INNER JOIN ${NEWEST_SLICES} AS n ON ${buildSliceJoinCondition(report, 's', 'n')} AND s."version" = n."version"`,
    },
    {
      kind: 'checkRowCounts',
      sql: `SELECT COUNT(*) AS "mismatch_count"
FROM ${NEWEST_SLICES} AS n
LEFT JOIN (
  SELECT ${sliceKeyColumns}, COUNT(*) AS "inserted_count" FROM ${reportTable}
  WHERE "loaded_at" = ${loadedAt} AND "date" ${dateRange} GROUP BY ${sliceKeyColumns}
) AS c ON ${buildSliceJoinCondition(report, 'c', 'n')}
WHERE COALESCE(c."inserted_count", 0) <> n."row_count"`,
    },
    {
      kind: 'deleteVersions',
      sql: `DELETE FROM ${versionsTable} USING ${NEWEST_SLICES} AS n
WHERE ${versionsAlias}."table_name" = ${dialect.quoteLiteral(report.table)} AND ${buildSliceJoinCondition(SLICE_VERSION_KEY, versionsAlias, 'n')}`,
    },
    {
      kind: 'insertVersions',
      sql: `INSERT INTO ${versionsTable} (${joinColumnNames(deliveredSliceColumns)}, "loaded_at")
SELECT ${joinColumnNames(deliveredSliceColumns)}, ${loadedAt} FROM ${NEWEST_SLICES}`,
    },
  ];
}
