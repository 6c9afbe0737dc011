// The state of a site's bulk exports. It is kept in streams that have no slices: one for each dataset's log, and one
// for each of its tables.
import * as z from 'zod';
import type { StreamRef } from '../../../core/archive.ts';
import type { BulkExportTableKey } from '../../../core/bulk-export.ts';
import { type ExportDataset, formatDataset } from './config.ts';

const epochsByDaySchema = z.record(z.string(), z.number());

export const exportLogSchema = z.object({
  readAt: z.number(),
  /** Whether the export belongs to this site. Absent while it has no rows. Another site's name is never stored. */
  isOwn: z.boolean().optional(),
  /** By table: the latest `epoch_version` of each exported day. */
  epochs: z.object({ site: epochsByDaySchema, url: epochsByDaySchema }).optional(),
});

/** By search type: a read of one day that did not match the API's totals, or that had no rows to deliver. */
export const inconclusiveReadsSchema = z.record(
  z.string(),
  z.object({ readAt: z.number(), exportVersion: z.string(), fingerprint: z.number().optional() }),
);

type ExportLog = z.output<typeof exportLogSchema>;
export type ExportEpochs = NonNullable<ExportLog['epochs']>;
export type InconclusiveReads = z.output<typeof inconclusiveReadsSchema>;

export function getStateStream(dataset: ExportDataset, tableKey: BulkExportTableKey | 'log'): StreamRef {
  return { table: 'gsc_totals', variant: `bulk export ${formatDataset(dataset)}, ${tableKey}` };
}

export const formatExportVersion = (dataset: ExportDataset, epoch: number): string =>
  `${formatDataset(dataset)}#${epoch}`;

/** A worker can read a later epoch than the log listed when its task was planned. */
export function isAtLeastVersion(version: string | undefined, listedVersion: string): boolean {
  const [dataset, epoch] = version?.split('#') ?? [];
  const [listedDataset, listedEpoch] = listedVersion.split('#');
  return dataset === listedDataset && Number(epoch) >= Number(listedEpoch);
}
