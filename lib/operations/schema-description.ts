// Describes the warehouse's tables and views, for a caller that is about to write SQL.
import { type AnalysisContext, queryRows } from '../analytics/analysis.ts';
import { buildInCondition } from '../analytics/sql.ts';
import { type Column, toTable } from '../core/report.ts';
import { readObjects, type WarehouseSchema } from '../core/warehouse.ts';

type RelationColumn = Pick<Column, 'name' | 'type'> & Partial<Pick<Column, 'description'>>;

export interface Relation {
  name: string;
  kind: 'table' | 'view';
  description: string;
  /** Undefined for a view whose columns only the warehouse knows. */
  columns?: readonly RelationColumn[];
}

export function listRelations({ reports, views }: WarehouseSchema): Relation[] {
  const tableRelations = reports
    .map(toTable)
    .map(({ table, description, columns }): Relation => ({ name: table, kind: 'table', description, columns }));
  const viewRelations = views.map(({ name, description, projection }): Relation => ({
    name,
    kind: 'view',
    description,
    columns: projection?.columns,
  }));
  return [...viewRelations, ...tableRelations];
}

/** Returns the tables that the accounts of `context` keep. Another account's custom report can name that account. */
export async function selectAccountRelations(relations: readonly Relation[], context: AnalysisContext) {
  const { dialect, config } = context;
  const accountIds = config.accounts.map(({ id }) => id);
  const rows = await queryRows<{ table_name: string }>(
    context,
    `SELECT DISTINCT a.table_name AS table_name FROM ${dialect.qualifyTable('account_streams')} AS a
WHERE ${buildInCondition(dialect, 'a.account_id', accountIds)}`,
  );
  return relations.filter(({ name }) => rows.some(({ table_name }) => table_name === name));
}

export async function loadRelationColumns(relation: Relation, { session, dialect }: AnalysisContext) {
  if (relation.columns) return relation.columns.map(({ name, type, description }) => ({ name, type, description }));
  const result = await session.query(`SELECT * FROM ${dialect.qualifyTable(relation.name)} LIMIT 0`);
  await readObjects(result);
  return result.columns;
}
