import * as z from 'zod';
import type { ObjectStore } from '../core/ports.ts';
import type { Report } from '../core/report.ts';
import { defineCodec, readDocument, writeDocument } from './codec.ts';
import { CATALOG_KEY } from './keys.ts';

const storedReportSchema = z.object({
  name: z.string(),
  source: z.string(),
  table: z.string(),
  description: z.string(),
  propertyColumn: z.string(),
  variantColumn: z.string().optional(),
  key: z.array(z.string()),
  columns: z.array(
    z.object({
      name: z.string(),
      type: z.enum(['text', 'bigint', 'double', 'boolean', 'date', 'timestamp']),
      description: z.string(),
      bytes: z.number().optional(),
    }),
  ),
  definition: z.string().optional(),
});

/** Drops the fields that a source adds to `Report`: a replay or purge does not need them, and they can name accounts. */
const toStoredReport = (report: Report): z.infer<typeof storedReportSchema> => ({
  name: report.name,
  source: report.source,
  table: report.table,
  description: report.description,
  propertyColumn: report.propertyColumn,
  variantColumn: report.variantColumn,
  key: [...report.key],
  columns: report.columns.map(({ name, type, description, bytes }) => ({ name, type, description, bytes })),
  definition: report.definition,
});

export const catalogCodec = defineCodec({
  format: 1,
  schema: z.object({ reports: z.array(storedReportSchema) }),
  fromStored: (stored): readonly Report[] => stored.reports,
  toStored: (reports) => ({ reports: reports.map(toStoredReport) }),
});

export async function readCatalogReports(store: ObjectStore): Promise<readonly Report[]> {
  return (await readDocument(store, CATALOG_KEY, catalogCodec)) ?? [];
}

export const writeCatalogReports = (store: ObjectStore, reports: readonly Report[]): Promise<void> =>
  writeDocument(store, CATALOG_KEY, catalogCodec, reports);

export const isSameCatalog = (a: readonly Report[], b: readonly Report[]): boolean =>
  catalogCodec.encode(a) === catalogCodec.encode(b);

/** Rewrites the catalog without source-specific fields. Earlier releases stored them, with the ids of accounts. */
export async function normalizeStoredCatalog(store: ObjectStore): Promise<void> {
  const reports = await readDocument(store, CATALOG_KEY, catalogCodec);
  if (reports) await writeCatalogReports(store, reports);
}
