import { computePropertyHash, type LogicalTimestamp, type PropertyRef } from '../../core/archive.ts';
import type { Report } from '../../core/report.ts';
import { sliceVersionsTable } from '../../core/slice-versions.ts';
import type { Dialect } from '../../core/warehouse.ts';
import { purgesTable } from './internal-tables.ts';

interface PurgeCondition {
  table: string;
  /** Matches the purged property's rows in `table`. */
  condition: string;
}

export function buildTombstoneSql(dialect: Dialect, property: PropertyRef, purgedThrough: LogicalTimestamp): string {
  const table = dialect.qualifyTable(purgesTable.table);
  return `INSERT INTO ${table} ("property_hash", "stamp") VALUES ('${computePropertyHash(property)}', ${purgedThrough})`;
}

/** Returns a condition for `sync_slices`, then one for each report table of the property's source. */
export function buildPurgeConditions(
  dialect: Dialect,
  { source, property }: PropertyRef,
  reports: readonly Report[],
): PurgeCondition[] {
  // Properties of different sources can have the same name, such as an account id and a Google Ads customer id.
  const sourceReports = reports.filter((report) => report.source === source);
  if (sourceReports.length === 0) return [];
  const propertyName = dialect.quoteLiteral(property);
  const tableNames = sourceReports.map(({ table }) => dialect.quoteLiteral(table)).join(', ');
  return [
    { table: sliceVersionsTable.table, condition: `"property" = ${propertyName} AND "table_name" IN (${tableNames})` },
    ...sourceReports.map(({ table, propertyColumn }) => ({
      table,
      condition: `"${propertyColumn}" = ${propertyName}`,
    })),
  ];
}

/** The tombstone is first: once it is committed, no load can restore the rows that the other statements delete. */
export function buildPurgeStatements(
  dialect: Dialect,
  property: PropertyRef,
  reports: readonly Report[],
  purgedThrough: LogicalTimestamp,
): string[] {
  const deleteStatements = buildPurgeConditions(dialect, property, reports).map(
    ({ table, condition }) => `DELETE FROM ${dialect.qualifyTable(table)} WHERE ${condition}`,
  );
  return [buildTombstoneSql(dialect, property, purgedThrough), ...deleteStatements];
}
