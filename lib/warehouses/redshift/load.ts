import type { LoadBatch } from '../../core/warehouse.ts';
import { InvalidDeliveryError, RowCountMismatchError } from '../sql/errors.ts';
import {
  deduplicateDeliveries,
  getStagedRowColumns,
  isEmptyBatch,
  stagedSliceColumns,
  toStagedSlices,
} from '../sql/staging.ts';
import { buildLoadSteps, type LoadStep, STAGED_ROWS, STAGED_SLICES } from '../sql/steps.ts';
import { buildStagingStatements, type CopyManifests, writeManifests } from './copy.ts';
import { type DataApi, StatementError } from './data-api.ts';
import { buildWriterLockStatements } from './ddl.ts';
import { diagnoseCopyFailure } from './diagnose.ts';
import { createRedshiftDialect } from './dialect.ts';
import type { RedshiftOptions } from './options.ts';

const ROW_COUNT_ASSERTION = 'searchlode_row_count_assertion';

function toStatements(step: LoadStep, options: RedshiftOptions, batch: LoadBatch, manifests: CopyManifests): string[] {
  switch (step.kind) {
    case 'lock':
      return buildWriterLockStatements(options.schema);
    case 'stageSlices':
      return buildStagingStatements(options, STAGED_SLICES, stagedSliceColumns, manifests.slicesKey);
    case 'stageRows':
      return buildStagingStatements(options, STAGED_ROWS, getStagedRowColumns(batch.report), manifests.rowsKey);
    case 'checkRowCounts':
      // The Data API cannot read a result in the middle of a transaction, so a mismatch violates a NOT NULL constraint.
      return [
        `CREATE TEMP TABLE ${ROW_COUNT_ASSERTION} ("row_counts_match" INTEGER NOT NULL)`,
        `INSERT INTO ${ROW_COUNT_ASSERTION}
SELECT CASE WHEN "mismatch_count" = 0 THEN 1 END FROM (\n${step.sql}\n) AS counted`,
      ];
    default:
      return [step.sql];
  }
}

export async function loadBatch(api: DataApi, options: RedshiftOptions, batch: LoadBatch): Promise<void> {
  if (isEmptyBatch(batch)) return;
  const { store, clock } = options;
  const deliveries = deduplicateDeliveries(batch.deliveries);
  const fileKeys = deliveries.flatMap(({ files }) => files);
  const steps = buildLoadSteps(createRedshiftDialect(options.schema), batch, clock.now());
  try {
    await using manifests = await writeManifests(store, deliveries.flatMap(toStagedSlices), fileKeys);
    await api.runTransaction(steps.flatMap((step) => toStatements(step, options, batch, manifests)));
  } catch (error) {
    if (!(error instanceof StatementError)) throw error;
    const { sql = '', reason } = error;
    if (sql.startsWith(`INSERT INTO ${ROW_COUNT_ASSERTION}`) && /null/i.test(reason)) {
      throw new RowCountMismatchError(batch.report);
    }
    if (!sql.startsWith('COPY')) throw error;
    const defect = await diagnoseCopyFailure(api, store, fileKeys, reason);
    throw defect ? new InvalidDeliveryError(batch.report, defect) : error;
  }
}
