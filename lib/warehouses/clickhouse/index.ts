import type { SecretRef } from '../../core/ports.ts';
import type { Warehouse, WarehousePlugin } from '../../core/warehouse.ts';
import { buildDdlScript } from '../sql/ddl.ts';
import {
  type ClickhouseConfig,
  type ClickhouseConfigInput,
  type ClickhouseOptions,
  clickhouseSchema,
} from './config.ts';
import { buildViews, createClickhouseSyntax, listTables } from './schema.ts';

export function createClickhouseWarehouse(options: ClickhouseOptions): Warehouse {
  const syntax = createClickhouseSyntax(options.database);

  async function openSession(sessionOptions: { readOnly: boolean; deadline?: number }) {
    // Every command imports this file for its config schema, and most never need the ClickHouse client.
    const { createSession } = await import('./session.ts');
    return createSession(options, sessionOptions);
  }

  return {
    dialect: syntax.dialect,
    buildSchemaScript: (schema) => buildDdlScript(syntax, listTables(schema), buildViews(syntax.dialect, schema)),
    openReader: () => openSession({ readOnly: true }),
    openWriter: ({ deadline } = {}) => openSession({ readOnly: false, deadline }),
  };
}

export const clickhousePlugin: WarehousePlugin<ClickhouseConfig, 'clickhouse', ClickhouseConfigInput> = {
  name: 'clickhouse',
  description: 'Replaces DuckDB and Redshift.',
  configSchema: clickhouseSchema,
  getSecretRefs: ({ credentials }): Record<string, SecretRef> => (credentials ? { credentials } : {}),
  createWarehouse: (config, { store, secrets, clock }) =>
    createClickhouseWarehouse({ ...config, store, secrets, clock }),
};
