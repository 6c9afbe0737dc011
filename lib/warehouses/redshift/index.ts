import type { Warehouse } from '../../core/warehouse.ts';
import { buildDdlScript } from '../sql/ddl.ts';
import { listTables } from '../sql/transactional-migration.ts';
import { createRedshiftSyntax } from './ddl.ts';
import type { RedshiftOptions } from './options.ts';
import { createSession } from './session.ts';

export function createRedshiftWarehouse(options: RedshiftOptions): Warehouse {
  const syntax = createRedshiftSyntax(options.schema);
  return {
    dialect: syntax.dialect,
    buildSchemaScript: (schema) => buildDdlScript(syntax, listTables(schema), schema.views),
    openReader: () => Promise.resolve(createSession(options, { readOnly: true })),
    openWriter: ({ deadline } = {}) => Promise.resolve(createSession(options, { readOnly: false, deadline })),
  };
}
