// The migration loop of every warehouse: introspect the schema and apply changes, until no change remains.
import { randomUUID } from 'node:crypto';
import { OperationError } from '../../core/errors.ts';
import { MigrationNotConvergedError } from './errors.ts';
import { metadataTable } from './internal-tables.ts';
import type { MetadataUpdates, SchemaSnapshot } from './schema-diff.ts';

/** Increment it, and migrate the data, when a change makes older releases load incorrectly. */
const WAREHOUSE_FORMAT = 1;

/** A migration takes three or four passes, and more when another loader migrates concurrently. */
const MAX_PASSES = 20;

type MigrationPassResult = 'upToDate' | 'needsAnotherPass';

export interface Migrator {
  /** Names the schema in error messages, such as "the Redshift schema searchlode". */
  target: string;
  /** Selects the table name and column name of every column of the schema's tables and views. */
  columnsSql: string;
  /** Selects the name and value of every `sync_meta` entry. */
  metadataSql: string;
  queryTextRows(sql: string): Promise<string[][]>;
  /** Applies some or all of the changes that `snapshot` needs. 'upToDate' requires an `id` in its metadata. */
  applyChanges(snapshot: SchemaSnapshot): Promise<MigrationPassResult>;
}

/** The `sync_meta` entries of a new warehouse. */
export const createInitialMetadata = (): MetadataUpdates => ({ id: randomUUID(), format: String(WAREHOUSE_FORMAT) });

async function introspectSchema(migrator: Migrator): Promise<SchemaSnapshot> {
  const columnsByTable = new Map<string, string[]>();
  for (const [table = '', column = ''] of await migrator.queryTextRows(migrator.columnsSql)) {
    columnsByTable.getOrInsert(table, []).push(column);
  }
  const hasMetadata = columnsByTable.has(metadataTable.table);
  const metadataRows = hasMetadata ? await migrator.queryTextRows(migrator.metadataSql) : [];
  return { columnsByTable, metadata: new Map(metadataRows as [string, string][]) };
}

function assertSupportedFormat({ metadata }: SchemaSnapshot): void {
  const format = Number(metadata.get('format') ?? WAREHOUSE_FORMAT);
  if (format > WAREHOUSE_FORMAT) {
    throw new OperationError(
      `The warehouse has format ${format}, from a newer searchlode; this version writes format ${WAREHOUSE_FORMAT}.`,
      'Upgrade searchlode.',
    );
  }
}

/** Returns the warehouse id. */
export async function runMigration(migrator: Migrator): Promise<string> {
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const snapshot = await introspectSchema(migrator);
    assertSupportedFormat(snapshot);
    const result = await migrator.applyChanges(snapshot);
    if (result === 'upToDate') return snapshot.metadata.get('id')!;
  }
  throw new MigrationNotConvergedError(migrator.target, MAX_PASSES);
}
