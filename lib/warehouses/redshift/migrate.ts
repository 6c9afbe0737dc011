import { OperationError } from '../../core/errors.ts';
import type { Dialect, WarehouseSchema } from '../../core/warehouse.ts';
import { lockTable, metadataTable } from '../sql/internal-tables.ts';
import { runMigration } from '../sql/migration-runner.ts';
import type { SchemaSnapshot } from '../sql/schema-diff.ts';
import { buildMigrationTransaction, type MigrationStep, planMigrationSteps } from '../sql/transactional-migration.ts';
import { type DataApi, StatementError } from './data-api.ts';
import { buildLockSql, createRedshiftSyntax } from './ddl.ts';
import type { RedshiftOptions } from './options.ts';
import { invalidateGrants, planGrantSteps, revokeRemovedGrantees } from './select-grants.ts';

/** The Data API's limits for one transaction, less a margin for the LOCK or CREATE SCHEMA statement. */
const MAX_TRANSACTION_STATEMENTS = 36;
const MAX_TRANSACTION_BYTES = 90_000;

/**
 * Lists views by name only. `svv_columns` resolves every late-binding view in the database and can omit one, which
 * every migration would then recreate, blocking all loads.
 */
function buildColumnsSql(schemaLiteral: string): string {
  return `SELECT CAST("table_name" AS VARCHAR), CAST("column_name" AS VARCHAR) FROM information_schema.columns WHERE "table_schema" = ${schemaLiteral}
UNION ALL
SELECT CAST("table_name" AS VARCHAR), '' FROM information_schema.tables WHERE "table_schema" = ${schemaLiteral}
ORDER BY 1, 2`;
}

function fitsInTransaction(dialect: Dialect, steps: MigrationStep[]): boolean {
  const statements = buildMigrationTransaction(dialect, steps);
  const byteCount = Buffer.byteLength(statements.join(''));
  return statements.length <= MAX_TRANSACTION_STATEMENTS && byteCount <= MAX_TRANSACTION_BYTES;
}

/** Groups consecutive steps into as few transactions as the Data API's limits allow. */
function groupIntoTransactions(dialect: Dialect, steps: MigrationStep[]): MigrationStep[][] {
  const groups: MigrationStep[][] = [];
  for (const step of steps) {
    const lastGroup = groups.at(-1);
    if (lastGroup && fitsInTransaction(dialect, [...lastGroup, step])) lastGroup.push(step);
    else groups.push([step]);
  }
  return groups;
}

function assertOwner({ owner, schema }: RedshiftOptions, dialect: Dialect, { metadata }: SchemaSnapshot): void {
  const storedOwner = metadata.get('owner');
  if (storedOwner === undefined || storedOwner === owner) return;
  const updateSql = `UPDATE ${dialect.qualifyTable(metadataTable.table)} SET "value" = ${dialect.quoteLiteral(owner)} WHERE "name" = 'owner';`;
  throw new OperationError(
    `The Redshift schema ${schema} belongs to another stack: ${storedOwner}.`,
    `Set \`aws.redshift.schema\` to another name. Or, if that stack no longer exists, take ownership with: ${updateSql}`,
  );
}

/** CREATE SCHEMA IF NOT EXISTS needs a privilege on the database even if the schema exists, so this is checked first. */
async function isSchemaMissing(api: DataApi, schemaLiteral: string, snapshot: SchemaSnapshot): Promise<boolean> {
  if (snapshot.columnsByTable.size > 0) return false;
  const rows = await api.queryTextRows(`SELECT 1 FROM pg_namespace WHERE "nspname" = ${schemaLiteral}`);
  return rows.length === 0;
}

async function executeSteps(
  api: DataApi,
  schemaName: string,
  snapshot: SchemaSnapshot,
  steps: MigrationStep[],
): Promise<void> {
  const { dialect, createSchemaSql } = createRedshiftSyntax(schemaName);
  const needsSchema = await isSchemaMissing(api, dialect.quoteLiteral(schemaName), snapshot);
  for (const [index, group] of groupIntoTransactions(dialect, steps).entries()) {
    const statements = buildMigrationTransaction(dialect, group);
    if (needsSchema && index === 0) statements.unshift(createSchemaSql);
    if (snapshot.columnsByTable.has(lockTable.table)) statements.unshift(buildLockSql(schemaName));
    await api.runTransaction(statements);
  }
}

/** Migrates tables and views, then the SELECT grants. Returns the warehouse id. */
export function migrateSchema(api: DataApi, options: RedshiftOptions, schema: WarehouseSchema): Promise<string> {
  const syntax = createRedshiftSyntax(options.schema);
  const { dialect } = syntax;
  let lastFailure: { error: StatementError; serializedSnapshot: string } | undefined;

  return runMigration({
    target: `the Redshift schema ${options.schema}`,
    columnsSql: buildColumnsSql(dialect.quoteLiteral(options.schema)),
    metadataSql: `SELECT "name", "value" FROM ${dialect.qualifyTable(metadataTable.table)} ORDER BY 1`,
    queryTextRows: (sql) => api.queryTextRows(sql),
    async applyChanges(snapshot) {
      assertOwner(options, dialect, snapshot);
      // A failure is final only if the schema is unchanged since. Otherwise its cause was a concurrent migration, or a
      // commit whose response was lost.
      const serializedSnapshot = JSON.stringify([[...snapshot.columnsByTable], [...snapshot.metadata]]);
      if (lastFailure?.serializedSnapshot === serializedSnapshot) throw lastFailure.error;

      const schemaSteps = planMigrationSteps(syntax, schema, snapshot, { owner: options.owner }).map(invalidateGrants);
      const isGrantPass = schemaSteps.length === 0 && !schema.skipGrants;
      const steps = isGrantPass ? planGrantSteps(options, snapshot) : schemaSteps;
      if (steps.length === 0) return 'upToDate';
      try {
        if (isGrantPass) await revokeRemovedGrantees(api, options, snapshot);
        await executeSteps(api, options.schema, snapshot, steps);
      } catch (error) {
        if (!(error instanceof StatementError)) throw error;
        lastFailure = { error, serializedSnapshot };
      }
      return 'needsAnotherPass';
    },
  });
}
