// Stages data from S3 with COPY.
import { randomUUID } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import type { ObjectStore } from '../../core/ports.ts';
import type { Column } from '../../core/report.ts';
import { COPY_MANIFESTS_PREFIX } from '../../storage/keys.ts';
import { buildColumnDefinitions, joinColumnNames } from '../sql/ddl.ts';
import { createRedshiftSyntax } from './ddl.ts';
import type { RedshiftOptions } from './options.ts';

/** The object keys of one load's COPY manifests. Disposal deletes the objects. */
export interface CopyManifests extends AsyncDisposable {
  slicesKey: string;
  /** Undefined if every slice is empty. */
  rowsKey: string | undefined;
}

/** Returns the statements that create the temporary `table` and, given `manifestKey`, fill it. */
export function buildStagingStatements(
  { schema, store, copyRoleArn, region }: RedshiftOptions,
  table: string,
  columns: Column[],
  manifestKey: string | undefined,
): string[] {
  const syntax = createRedshiftSyntax(schema);
  const { dialect } = syntax;
  const createSql = `CREATE TEMP TABLE ${table} ${buildColumnDefinitions(syntax, columns)}`;
  if (!manifestKey) return [createSql];
  const regionClause = region ? `\nREGION ${dialect.quoteLiteral(region)}` : '';
  // No option truncates, replaces or skips data, so a value that does not fit its column fails the load.
  const copySql = `COPY ${table} (${joinColumnNames(columns)})
FROM ${dialect.quoteLiteral(store.getUrl(manifestKey))}
IAM_ROLE ${dialect.quoteLiteral(copyRoleArn)}${regionClause}
FORMAT JSON 'auto' GZIP MANIFEST TIMEFORMAT 'auto' COMPUPDATE OFF STATUPDATE OFF`;
  return [createSql, copySql];
}

function serializeManifest(store: ObjectStore, keys: string[]): string {
  // Without `mandatory`, COPY silently skips a missing file.
  return JSON.stringify({ entries: keys.map((key) => ({ url: store.getUrl(key), mandatory: true })) });
}

/** `slices` are also staged with COPY, not with INSERT, because the Data API limits the size of a statement. */
export async function writeManifests(store: ObjectStore, slices: object[], fileKeys: string[]): Promise<CopyManifests> {
  const keyPrefix = `${COPY_MANIFESTS_PREFIX}${randomUUID()}`;
  const sliceDataKey = `${keyPrefix}-slices.jsonl.gz`;
  const slicesKey = `${keyPrefix}-slices.json`;
  const rowsKey = `${keyPrefix}-rows.json`;
  const hasRows = fileKeys.length > 0;
  // A leftover manifest is harmless, so a failure to delete it must not replace the result of the load.
  const deleteManifests = () => store.delete([sliceDataKey, slicesKey, rowsKey]).catch(() => undefined);
  try {
    const sliceLines = slices.map((slice) => `${JSON.stringify(slice)}\n`);
    const uploads = [
      store.put(sliceDataKey, gzipSync(sliceLines.join(''))),
      store.put(slicesKey, serializeManifest(store, [sliceDataKey])),
    ];
    if (hasRows) uploads.push(store.put(rowsKey, serializeManifest(store, fileKeys)));
    await Promise.all(uploads);
  } catch (error) {
    await deleteManifests();
    throw error;
  }
  return { slicesKey, rowsKey: hasRows ? rowsKey : undefined, [Symbol.asyncDispose]: deleteManifests };
}
