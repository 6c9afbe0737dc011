import { chmod, mkdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import type { DuckDBInstance } from '@duckdb/node-api';
import { quoteIdentifier } from '../sql/identifier.ts';
import { duckdbDialect, toListLiteral } from './dialect.ts';

export interface InstanceOptions {
  file: string;
  /** Holds the files that a load reads. */
  archiveDirectory: string;
  /** Holds the output of COPY until it is read. SQL has access to no other directory of the user's. */
  outputDirectory?: string;
  readOnly: boolean;
  /** Overrides the default, which depends on `readOnly`. */
  memoryLimit?: string;
}

/** Every DuckDB from 1.2 on reads this version. Most BI tools include a 1.x client, which cannot read the default. */
const STORAGE_VERSION = 'v1.2.0';

/** If `file` is a symbolic link, the copy must be on the file system of its target. */
const getRewriteDirectory = async (file: string): Promise<string> => `${await realpath(file)}.copy`;

/** Returns the first row of the result, as text. */
async function executeSql(instance: DuckDBInstance, sql: string): Promise<string> {
  const connection = await instance.connect();
  try {
    const result = await connection.runAndReadAll(sql);
    return String(result.getRows()[0]);
  } finally {
    connection.closeSync();
  }
}

export async function openInstance(options: InstanceOptions): Promise<DuckDBInstance> {
  const { file, archiveDirectory, outputDirectory, readOnly, memoryLimit = readOnly ? '1GB' : '192MB' } = options;
  const { DuckDBInstance } = await import('@duckdb/node-api');
  if (!readOnly) await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const instance = await DuckDBInstance.create(file, {
    access_mode: readOnly ? 'READ_ONLY' : 'READ_WRITE',
    storage_compatibility_version: STORAGE_VERSION,
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    // A query that exceeds `memory_limit` spills to `temp_directory`, which concurrent readers must not share. Each
    // thread of a load allocates buffers that cannot spill, so more `threads` would need a higher limit.
    memory_limit: memoryLimit,
    temp_directory: readOnly ? `${file}.${process.pid}.tmp` : `${file}.tmp`,
    threads: String(Math.min(availableParallelism(), readOnly ? 8 : 2)),
    // Flush rows to the file, and return freed memory to the operating system, earlier than by default.
    write_buffer_row_group_count: '1',
    allocator_flush_threshold: '16MB',
    allocator_bulk_deallocation_flush_threshold: '16MB',
  });
  const allowedDirectories = readOnly ? [] : [archiveDirectory, await getRewriteDirectory(file)];
  if (outputDirectory) allowedDirectories.push(outputDirectory);
  await executeSql(
    instance,
    `SET allowed_directories = ${toListLiteral(allowedDirectories)};
SET enable_external_access = false`,
  );
  return instance;
}

/** Returns undefined if a fatal error, such as a full disk, has invalidated `instance`. */
async function readStorageVersion(instance: DuckDBInstance): Promise<string | undefined> {
  const sql = `SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = current_database()`;
  const tag = await executeSql(instance, sql).catch(() => '');
  return /v\d+\.\d+\.\d+/.exec(tag)?.[0];
}

/** Closing the instance also checkpoints, but on the main thread, where it would block the workers' requests. */
async function checkpointDatabase(instance: DuckDBInstance): Promise<void> {
  // After a failure, committed data remains in the write-ahead log, and the next open retries the checkpoint.
  await executeSql(instance, 'CHECKPOINT').catch(() => undefined);
}

/** Copies the live data to a new file in `storageVersion`, and then renames that file over `file`. */
async function replaceWithCopy(instance: DuckDBInstance, file: string, storageVersion: string): Promise<void> {
  const rewriteDirectory = await getRewriteDirectory(file);
  const rewrittenFile = join(rewriteDirectory, 'rewritten.duckdb');
  const databaseName = await executeSql(instance, 'SELECT current_database()');
  const quotedName = quoteIdentifier(databaseName);
  // A killed process leaves an incomplete copy.
  await rm(rewriteDirectory, { recursive: true, force: true });
  await mkdir(rewriteDirectory, { mode: 0o700 });
  try {
    // The checkpoint empties the write-ahead log, which would otherwise be replayed into the copy.
    await executeSql(
      instance,
      `CHECKPOINT; ATTACH ${duckdbDialect.quoteLiteral(rewrittenFile)} AS "rewritten" (STORAGE_VERSION '${storageVersion}')`,
    );
    await executeSql(instance, `COPY FROM DATABASE ${quotedName} TO "rewritten"; CHECKPOINT "rewritten"`);
    await chmod(rewrittenFile, (await stat(file)).mode);
    // Both files are still locked, so no other process can open either during the rename.
    await rename(rewrittenFile, await realpath(file));
  } catch (error) {
    await executeSql(instance, 'DETACH DATABASE IF EXISTS "rewritten"').catch(() => undefined);
    throw error;
  } finally {
    await rm(rewriteDirectory, { recursive: true, force: true });
  }
}

/**
 * Checkpoints `file`, and converts it to STORAGE_VERSION if DuckDB 1.x cannot read it. With `needsRewrite` it is
 * rewritten in any case, which removes the bytes of deleted rows. The caller must close `instance` immediately afterwards.
 */
export async function finalizeDatabaseFile(
  instance: DuckDBInstance,
  file: string,
  needsRewrite: boolean,
): Promise<void> {
  const storageVersion = await readStorageVersion(instance);
  if (storageVersion && !storageVersion.startsWith('v1.')) {
    try {
      return await replaceWithCopy(instance, file, STORAGE_VERSION);
    } catch {
      // The disk is full, or a user's table has a type that 1.x lacks. `file` is intact, and the next close retries.
    }
  }
  if (needsRewrite) await replaceWithCopy(instance, file, storageVersion ?? STORAGE_VERSION);
  else await checkpointDatabase(instance);
}
