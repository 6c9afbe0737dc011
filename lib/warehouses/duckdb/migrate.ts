import type { DuckDBConnection } from '@duckdb/node-api';
import type { WarehouseSchema } from '../../core/warehouse.ts';
import { joinStatements } from '../sql/ddl.ts';
import { metadataTable } from '../sql/internal-tables.ts';
import { runMigration } from '../sql/migration-runner.ts';
import { buildMigrationTransaction, planMigrationSteps } from '../sql/transactional-migration.ts';
import { duckdbSyntax } from './ddl.ts';
import { duckdbDialect, SCHEMA_NAME } from './dialect.ts';

/** Returns the warehouse id. The caller must hold the write lock, and `connection` must be in a transaction. */
export function migrateSchema(connection: DuckDBConnection, schema: WarehouseSchema): Promise<string> {
  return runMigration({
    target: `the DuckDB schema ${SCHEMA_NAME}`,
    columnsSql: `SELECT table_name, column_name FROM duckdb_columns() WHERE schema_name = '${SCHEMA_NAME}'`,
    metadataSql: `SELECT "name", "value" FROM ${duckdbDialect.qualifyTable(metadataTable.table)}`,
    async queryTextRows(sql) {
      const result = await connection.runAndReadAll(sql);
      return result.getRows() as string[][];
    },
    async applyChanges(snapshot) {
      const steps = planMigrationSteps(duckdbSyntax, schema, snapshot);
      if (steps.length === 0) return 'upToDate';
      const statements = buildMigrationTransaction(duckdbDialect, steps);
      await connection.run(joinStatements([duckdbSyntax.createSchemaSql, ...statements]));
      return 'needsAnotherPass';
    },
  });
}
