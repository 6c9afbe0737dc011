import type { Column, Table } from '../../core/report.ts';
import type { Dialect, View } from '../../core/warehouse.ts';

/** The DDL syntax that differs between warehouses. */
export interface DdlSyntax {
  dialect: Dialect;
  createSchemaSql: string;
  /** `table` is undefined for a temporary table and for an added column. */
  getColumnType(column: Column, table?: Table): string;
  /** Returns the text that follows the column definitions of CREATE TABLE. */
  buildTableOptions?(table: Table): string;
  /** Follows the query of CREATE VIEW. */
  viewSuffix?: string;
  /** Set if descriptions are COMMENT clauses of CREATE, rather than COMMENT ON statements. */
  hasInlineComments?: boolean;
}

/** Returns the quoted column names, each prefixed with `prefix`, separated by commas. */
export function joinColumnNames(columns: readonly Column[], prefix = ''): string {
  return columns.map(({ name }) => `${prefix}"${name}"`).join(', ');
}

const buildCommentClause = ({ dialect, hasInlineComments }: DdlSyntax, description: string): string =>
  hasInlineComments ? ` COMMENT ${dialect.quoteLiteral(description)}` : '';

const buildCommentSql = ({ dialect }: DdlSyntax, target: string, description: string): string =>
  `COMMENT ON ${target} IS ${dialect.quoteLiteral(description)}`;

/** Returns the statements that store the descriptions of an existing table and of its columns. */
export function buildTableCommentStatements(syntax: DdlSyntax, { table, description, columns }: Table): string[] {
  if (syntax.hasInlineComments) return [];
  const tableName = syntax.dialect.qualifyTable(table);
  return [
    buildCommentSql(syntax, `TABLE ${tableName}`, description),
    ...columns.map((column) => buildCommentSql(syntax, `COLUMN ${tableName}."${column.name}"`, column.description)),
  ];
}

function buildColumnDefinition(syntax: DdlSyntax, column: Column, table?: Table): string {
  const comment = table ? buildCommentClause(syntax, column.description) : '';
  return `"${column.name}" ${syntax.getColumnType(column, table)}${comment}`;
}

export function buildColumnDefinitions(syntax: DdlSyntax, columns: readonly Column[], table?: Table): string {
  const definitions = columns.map((column) => `  ${buildColumnDefinition(syntax, column, table)}`);
  return `(\n${definitions.join(',\n')}\n)`;
}

export function buildCreateTableSql(syntax: DdlSyntax, table: Table): string {
  const definitions = buildColumnDefinitions(syntax, table.columns, table);
  const tableOptions = syntax.buildTableOptions?.(table) ?? '';
  return `CREATE TABLE ${syntax.dialect.qualifyTable(table.table)} ${definitions}${tableOptions}${buildCommentClause(syntax, table.description)}`;
}

export function buildAddColumnSql(syntax: DdlSyntax, { table }: Table, column: Column): string {
  return `ALTER TABLE ${syntax.dialect.qualifyTable(table)} ADD COLUMN ${buildColumnDefinition(syntax, column)}`;
}

/** Unlike dropping and creating it, replacing a view preserves its grants and the users' views that depend on it. */
export function buildReplaceViewStatements(
  syntax: DdlSyntax,
  { name, description, select, projection }: View,
): string[] {
  const viewName = syntax.dialect.qualifyTable(name);
  if (syntax.hasInlineComments) {
    const definitions = projection ? ` ${buildColumnDefinitions(syntax, projection.columns, projection.table)}` : '';
    return [
      `CREATE OR REPLACE VIEW ${viewName}${definitions} AS (\n${select}\n)${buildCommentClause(syntax, description)}`,
    ];
  }
  return [
    `CREATE OR REPLACE VIEW ${viewName} AS\n${select}${syntax.viewSuffix ?? ''}`,
    buildCommentSql(syntax, `VIEW ${viewName}`, description),
  ];
}

export function joinStatements(statements: readonly string[]): string {
  return statements.map((statement) => `${statement};\n`).join('\n');
}

export function buildDdlScript(syntax: DdlSyntax, tables: readonly Table[], views: readonly View[]): string {
  return joinStatements([
    syntax.createSchemaSql,
    ...tables.flatMap((table) => [buildCreateTableSql(syntax, table), ...buildTableCommentStatements(syntax, table)]),
    ...views.flatMap((view) => buildReplaceViewStatements(syntax, view)),
  ]);
}

/** Formats `epochMs` as `YYYY-MM-DD HH:MM:SS.mmm` in UTC, which every warehouse parses. */
export function formatSqlTimestamp(epochMs: number): string {
  return new Date(epochMs).toISOString().replace('T', ' ').slice(0, -1);
}
