// ClickHouse has no transactions, so a load replaces nothing in place. Each attempt to load a delivery tags its rows
// with a unique `_load` id, and commits by inserting markers into one small table. A report's public table is a view
// of the rows whose `_load` is the greatest committed one for their slice.
import { type Column, type ColumnType, type Report, type Table, toTable } from '../../core/report.ts';
import { sliceVersionsTable } from '../../core/slice-versions.ts';
import type { Dialect, View, WarehouseSchema } from '../../core/warehouse.ts';
import { type DdlSyntax, joinColumnNames } from '../sql/ddl.ts';
import { metadataTable, purgesTable } from '../sql/internal-tables.ts';
import { createClickhouseDialect } from './dialect.ts';

export const SQL_TYPES: Record<ColumnType, string> = {
  text: 'String',
  bigint: 'Int64',
  double: 'Float64',
  boolean: 'Bool',
  date: 'Date',
  timestamp: "DateTime64(3, 'UTC')",
};

const loadIdColumn: Column = {
  name: '_load',
  type: 'text',
  description: "The delivery's version, followed by a suffix that identifies the load attempt.",
};

export const markersTable: Table = {
  table: 'sync_markers',
  description: 'Each slice of each load attempt: uncommitted before its rows are inserted, and committed afterwards.',
  columns: [
    ...sliceVersionsTable.columns,
    ...purgesTable.columns,
    loadIdColumn,
    { name: 'committed', type: 'boolean', description: "Whether all of the slice's rows are inserted and counted." },
  ],
};

/** The columns of `sync_markers` that identify a slice and a load attempt. */
export const MARKER_KEY = '"property", "variant", "date", "_load"';

/** Returns the expressions of a report's rows table that correspond to MARKER_KEY. */
export function buildRowKey({ propertyColumn, variantColumn }: Report): string {
  const variant = variantColumn ? `"${variantColumn}"` : "''";
  return `"${propertyColumn}", ${variant}, "date", "_load"`;
}

/** Returns the name of the physical table behind the view `reportTable`. */
export const getRowsTableName = (reportTable: string): string => `_rows_${reportTable}`;

const toRowsTable = (report: Report): Table => ({
  ...report,
  table: getRowsTableName(report.table),
  columns: [...toTable(report).columns, loadIdColumn],
});

export const buildTableNameCondition = (dialect: Dialect, { table }: Report): string =>
  `"table_name" = ${dialect.quoteLiteral(table)}`;

/**
 * Selects the newest committed marker of each slice, among the markers that meet `condition`. It excludes purged
 * versions, which a load that ran concurrently with the purge can still commit.
 */
export function buildCurrentMarkersSubquery(dialect: Dialect, condition: string): string {
  return `(
  SELECT m.* FROM ${dialect.qualifyTable(markersTable.table)} AS m
  LEFT JOIN (
    SELECT "property_hash" AS "purged", max("stamp") AS "until" FROM ${dialect.qualifyTable(purgesTable.table)} GROUP BY "purged"
  ) AS p ON m."property_hash" = p."purged"
  WHERE m."committed" AND (ifNull(p."until", 0) = 0 OR m."stamp" > p."until") AND ${condition}
  ORDER BY m."_load" DESC LIMIT 1 BY m."table_name", m."property", m."variant", m."date"
)`;
}

export function listTables({ reports }: WarehouseSchema): Table[] {
  return [metadataTable, purgesTable, markersTable, ...reports.map(toRowsTable)];
}

function buildSliceVersionsView(dialect: Dialect): View {
  const { table, description, columns } = sliceVersionsTable;
  const select = `SELECT ${joinColumnNames(columns)} FROM ${buildCurrentMarkersSubquery(dialect, 'true')}`;
  return { name: table, description, select, projection: { table: markersTable, columns } };
}

function buildReportView(dialect: Dialect, report: Report): View {
  const currentMarkers = buildCurrentMarkersSubquery(dialect, buildTableNameCondition(dialect, report));
  return {
    name: report.table,
    description: report.description,
    projection: { table: toRowsTable(report), columns: toTable(report).columns },
    select: `SELECT ${joinColumnNames(toTable(report).columns)} FROM ${dialect.qualifyTable(getRowsTableName(report.table))}
WHERE (${buildRowKey(report)}) IN (SELECT ${MARKER_KEY} FROM ${currentMarkers})`,
  };
}

/** Without `join_use_nulls`, an outer join fills an unmatched row with zeros and empty strings. */
function enableJoinNulls(view: View): View {
  return { ...view, select: `SELECT * FROM (\n${view.select}\n) SETTINGS join_use_nulls = 1` };
}

export function buildViews(dialect: Dialect, { reports, views }: WarehouseSchema): View[] {
  return [
    buildSliceVersionsView(dialect),
    ...reports.map((report) => buildReportView(dialect, report)),
    ...views.map(enableJoinNulls),
  ];
}

function getSortKey(table: Table): string[] {
  if (table === metadataTable) return ['name'];
  if (table === purgesTable) return ['property_hash'];
  if (table === markersTable) return ['table_name', 'property', 'variant', 'date', '_load', 'committed'];
  const { propertyColumn, variantColumn } = table as Report;
  return variantColumn ? [propertyColumn, 'date', variantColumn, '_load'] : [propertyColumn, 'date', '_load'];
}

function buildTableOptions(table: Table): string {
  const quotedNames = getSortKey(table).map((name) => `"${name}"`);
  const orderBy = `ORDER BY (${quotedNames.join(', ')})`;
  // Of two rows with the same sort key, ReplacingMergeTree keeps the later one.
  if (table === metadataTable) return `\nENGINE = ReplacingMergeTree ${orderBy}`;
  // The markers must not be partitioned, because an insert is atomic only within one partition.
  if (table === markersTable || table === purgesTable) return `\nENGINE = MergeTree ${orderBy}`;
  return `\nENGINE = MergeTree PARTITION BY toYYYYMM("date") ${orderBy}`;
}

function getColumnType({ name, type }: Column, table?: Table): string {
  const isInSortKey = table !== undefined && getSortKey(table).includes(name);
  return isInSortKey ? SQL_TYPES[type] : `Nullable(${SQL_TYPES[type]})`;
}

export const createClickhouseSyntax = (database: string): DdlSyntax => ({
  dialect: createClickhouseDialect(database),
  createSchemaSql: `CREATE DATABASE IF NOT EXISTS "${database}"`,
  getColumnType,
  buildTableOptions,
  // Changing a comment afterwards would need the ALTER COMMENT COLUMN and ALTER MODIFY COMMENT privileges.
  hasInlineComments: true,
});
