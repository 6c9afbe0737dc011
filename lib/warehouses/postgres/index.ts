import type { SecretRef } from '../../core/ports.ts';
import type { Warehouse, WarehousePlugin } from '../../core/warehouse.ts';
import { buildDdlScript } from '../sql/ddl.ts';
import { listTables } from '../sql/transactional-migration.ts';
import { type PostgresConfig, type PostgresConfigInput, type PostgresOptions, postgresSchema } from './config.ts';
import { createPostgresSyntax } from './ddl.ts';

export function createPostgresWarehouse(options: PostgresOptions): Warehouse {
  const syntax = createPostgresSyntax(options.schema);

  async function openSession(sessionOptions: { readOnly: boolean; deadline?: number }) {
    // Every command imports this file for its config schema, and most never need the driver.
    const { createSession } = await import('./session.ts');
    return createSession(options, sessionOptions);
  }

  return {
    dialect: syntax.dialect,
    buildSchemaScript: (schema) => buildDdlScript(syntax, listTables(schema), schema.views),
    openReader: () => openSession({ readOnly: true }),
    openWriter: ({ deadline } = {}) => openSession({ readOnly: false, deadline }),
  };
}

export const postgresPlugin: WarehousePlugin<PostgresConfig, 'postgres', PostgresConfigInput> = {
  name: 'postgres',
  description: 'Replaces DuckDB and Redshift.',
  configSchema: postgresSchema,
  getSecretRefs: ({ url, caCertificate }): Record<string, SecretRef> =>
    caCertificate ? { url, caCertificate } : { url },
  createWarehouse: (config, { store, secrets, clock }) => createPostgresWarehouse({ ...config, store, secrets, clock }),
};
