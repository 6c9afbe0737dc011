import * as z from 'zod';
import type { Cell, ColumnType } from '../core/report.ts';
import type { QueryResult } from '../core/warehouse.ts';
import type { Analysis } from './analysis.ts';

function toColumnType(schema: z.core.$ZodType): ColumnType {
  if (schema instanceof z.ZodNullable) return toColumnType(schema.unwrap());
  if (schema instanceof z.ZodNumber) return schema.format === 'safeint' ? 'bigint' : 'double';
  return schema instanceof z.ZodBoolean ? 'boolean' : 'text';
}

/** Converts the rows of `analysis` for the table, CSV and Parquet writers. A list becomes JSON text. */
export function toQueryResult({ rowSchema }: Analysis, rows: readonly Record<string, unknown>[]): QueryResult {
  const columns = Object.entries(rowSchema.shape).map(([name, schema]) => ({ name, type: toColumnType(schema) }));
  const toCell = (value: unknown) => (Array.isArray(value) ? JSON.stringify(value) : (value as Cell));
  return { columns, rows: [rows.map((row) => columns.map(({ name }) => toCell(row[name])))] };
}
