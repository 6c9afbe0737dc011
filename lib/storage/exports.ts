import type { Readable } from 'node:stream';
import type { FileFormat } from '../core/file-format.ts';
import type { ObjectStore } from '../core/ports.ts';
import { buildExportKey, buildHtmlReportKey, EXPORTS_PREFIX, parseExportAccountId } from './keys.ts';

/** Returns the file's URL. If `body` fails, the previous file remains. */
export async function writeExportFile(
  store: ObjectStore,
  { name, format }: { name: string; format: FileFormat },
  accountId: string | undefined,
  body: Readable,
): Promise<string> {
  const key = buildExportKey(name, format, accountId);
  await store.put(key, body);
  return store.getUrl(key);
}

/** Returns the file's URL. The file is listed and deleted with the account's exports. */
export async function writeHtmlReportFile(store: ObjectStore, accountId: string, html: string): Promise<string> {
  const key = buildHtmlReportKey(accountId);
  await store.put(key, html);
  return store.getUrl(key);
}

export const listExportKeys = (store: ObjectStore): Promise<string[]> => store.list(EXPORTS_PREFIX);

export async function deleteExportsExcept(store: ObjectStore, retainedUrls: ReadonlySet<string>): Promise<void> {
  const keys = await listExportKeys(store);
  await store.delete(keys.filter((key) => !retainedUrls.has(store.getUrl(key))));
}

/** Deletes the per-account exports of each account for which `isOutdated` returns true. */
export async function deleteAccountExports(
  store: ObjectStore,
  isOutdated: (accountId: string) => boolean,
): Promise<void> {
  const outdatedKeys = (await listExportKeys(store)).filter((key) => {
    const accountId = parseExportAccountId(key);
    return accountId !== undefined && isOutdated(accountId);
  });
  if (outdatedKeys.length > 0) await store.delete(outdatedKeys);
}
