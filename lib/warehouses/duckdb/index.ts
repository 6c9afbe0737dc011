import type { DuckDBInstance } from '@duckdb/node-api';
import { systemClock } from '../../core/clock.ts';
import type { Clock, ObjectStore } from '../../core/ports.ts';
import type { Warehouse } from '../../core/warehouse.ts';
import { ARCHIVE_PREFIX, QUERY_OUTPUT_PREFIX } from '../../storage/keys.ts';
import { buildDdlScript } from '../sql/ddl.ts';
import { listTables } from '../sql/transactional-migration.ts';
import { duckdbSyntax } from './ddl.ts';
import { acquireDatabase, type DatabaseHandle } from './file.ts';
import { DuckdbReplica } from './replica.ts';
import { DuckdbSession } from './session.ts';

/**
 * Either a `file`, which is locked only while a session is open, or an `instance` that the caller opens and closes.
 * DuckDB reads the archive directly, so the URLs of `store` must be file paths.
 */
export type DuckdbOptions = ({ file: string } | { instance: DuckDBInstance }) & { store: ObjectStore; clock?: Clock };

export function createDuckdbWarehouse({ store, clock = systemClock, ...database }: DuckdbOptions): Warehouse {
  async function acquireHandle(readOnly: boolean): Promise<DatabaseHandle> {
    if ('instance' in database) return { instance: database.instance, release: () => Promise.resolve() };
    return acquireDatabase(
      {
        file: database.file,
        archiveDirectory: store.getUrl(ARCHIVE_PREFIX),
        outputDirectory: store.getUrl(QUERY_OUTPUT_PREFIX),
        readOnly,
      },
      clock,
    );
  }

  async function openSession({ readOnly }: { readOnly: boolean }): Promise<DuckdbSession> {
    return new DuckdbSession(await acquireHandle(readOnly), store, clock);
  }

  return {
    dialect: duckdbSyntax.dialect,
    buildSchemaScript: (schema) => buildDdlScript(duckdbSyntax, listTables(schema), schema.views),
    openReader: () => openSession({ readOnly: true }),
    openWriter: () => openSession({ readOnly: false }),
    openReplica: 'file' in database ? (views) => new DuckdbReplica(database.file, views, store) : undefined,
  };
}
