import type { ColumnType } from '../../core/report.ts';
import type { DdlSyntax } from '../sql/ddl.ts';
import { duckdbDialect, SCHEMA_NAME } from './dialect.ts';

const SQL_TYPES: Record<ColumnType, string> = {
  text: 'VARCHAR',
  bigint: 'BIGINT',
  double: 'DOUBLE',
  boolean: 'BOOLEAN',
  date: 'DATE',
  timestamp: 'TIMESTAMP',
};

export const duckdbSyntax: DdlSyntax = {
  dialect: duckdbDialect,
  createSchemaSql: `CREATE SCHEMA IF NOT EXISTS "${SCHEMA_NAME}"`,
  getColumnType: ({ type }) => SQL_TYPES[type],
};
