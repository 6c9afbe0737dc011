// Every object key and prefix in the store. They are part of the stored format and of the IAM policies in infra/.
import { randomBytes } from 'node:crypto';
import {
  computePropertyHash,
  computeShortHash,
  formatLogicalTimestamp,
  type LogicalTimestamp,
  type PropertyRef,
  type Version,
} from '../core/archive.ts';
import type { FileFormat } from '../core/file-format.ts';

export const RUN_STATE_KEY = 'state.json';
export const CATALOG_KEY = 'catalog.json';
export const WAREHOUSE_POSITION_KEY = 'warehouse.json';

export const ARCHIVE_PREFIX = 'archive/';
/** Has the layout of `ARCHIVE_PREFIX`, for the reads that the overwrite policy did not load. */
export const WITHHELD_PREFIX = 'withheld/';
export const PROPERTY_INDEX_PREFIX = 'index/';
export const RUN_REQUESTS_PREFIX = 'requests/';
export const COMPLETIONS_PREFIX = 'runs/';
export const DISCOVERY_RESULTS_PREFIX = 'directories/';
export const EXPORTS_PREFIX = 'exports/';
export const SHARES_PREFIX = 'shares/';

const NOTIFICATIONS_PREFIX = 'notifications/';
export const ACCOUNT_ALERTS_PREFIX = `${NOTIFICATIONS_PREFIX}alerts/`;
export const FAILED_RUNS_PREFIX = `${NOTIFICATIONS_PREFIX}failed-runs/`;
export const CHANNEL_STATES_PREFIX = `${NOTIFICATIONS_PREFIX}channels/`;

/** Contains the tombstones and `PURGE_JOURNALS_PREFIX`. */
export const PURGED_PREFIX = 'purged/';
export const PURGE_JOURNALS_PREFIX = `${PURGED_PREFIX}unfinished/`;

/** Contains the prefixes and the key below. Every object under it is temporary. */
export const LOADS_PREFIX = 'loads/';
export const LOAD_REQUESTS_PREFIX = `${LOADS_PREFIX}orders/`;
export const LOAD_CHECKPOINTS_PREFIX = `${LOADS_PREFIX}receipts/`;
export const LOAD_BUFFER_PREFIX = `${LOADS_PREFIX}waiting/`;
export const COPY_MANIFESTS_PREFIX = `${LOADS_PREFIX}manifests/`;
export const UNLOADS_PREFIX = `${LOADS_PREFIX}unloads/`;
export const REJECTED_PASSWORD_KEY = `${LOADS_PREFIX}rejected-password.json`;

/** Local only. Contains partial files, which the next run deletes. */
export const TEMPORARY_PREFIX = 'tmp/';
export const QUERY_OUTPUT_PREFIX = `${TEMPORARY_PREFIX}query-output/`;

const MAX_SLUG_LENGTH = 40;

/** A readable path segment that is valid on any file system and in a COPY manifest. The hash alone makes it unique. */
export function buildPropertySlug(ref: PropertyRef): string {
  const name = ref.property.toLowerCase().replace(/^(https?|sc-domain):/, '');
  const slug = (name.match(/[a-z0-9]+/g) ?? []).join('-').slice(0, MAX_SLUG_LENGTH);
  return `${slug || 'property'}-${computePropertyHash(ref)}`;
}

export const buildPropertyPrefix = (ref: PropertyRef): string => `${ARCHIVE_PREFIX}${buildPropertySlug(ref)}/`;

/** Converts a result of `buildPropertyPrefix` to the prefix of that property's delivery documents. */
export const toDeliveriesPrefix = (propertyPrefix: string): string => `${propertyPrefix}deliveries/`;

/** Delivery keys sort in dispatch order, so a listing that starts after `timestamp` finds every later delivery. */
export function buildDeliveriesPrefix(ref: PropertyRef, timestamp?: LogicalTimestamp): string {
  const prefix = toDeliveriesPrefix(buildPropertyPrefix(ref));
  return timestamp === undefined ? prefix : prefix + formatLogicalTimestamp(timestamp);
}

/** Keys omit the origin rank, so that they sort by timestamp. */
const stripOriginRank = (version: Version): string => version.slice(2);

export const buildDeliveryKey = (ref: PropertyRef, version: Version): string =>
  `${buildDeliveriesPrefix(ref)}${stripOriginRank(version)}.json`;

/** Whether `deliveryKey`, a key of some property, is that of the property's delivery `version`. */
export const isKeyOfVersion = (deliveryKey: string, version: Version): boolean =>
  deliveryKey.endsWith(`/${stripOriginRank(version)}.json`);

/** Returns the result of `buildPropertyPrefix` with which `archiveKey` starts. */
export const parsePropertyPrefix = (archiveKey: string): string =>
  archiveKey.slice(0, archiveKey.indexOf('/', ARCHIVE_PREFIX.length) + 1);

/** Returns the property slug in a delivery's key, file path or URL. */
export const parseDeliverySlug = (location: string): string | undefined => location.split(/[/\\]/).at(-3);

export const buildDataFilesPrefix = (ref: PropertyRef, table: string): string => `${buildPropertyPrefix(ref)}${table}/`;

export const buildDataFileKey = (ref: PropertyRef, table: string, version: Version, fileIndex: number): string =>
  `${buildDataFilesPrefix(ref, table)}${stripOriginRank(version)}-${fileIndex}.jsonl.gz`;

/** Returns the part of a data file's key that all files of its delivery share. */
export const stripFileIndex = (dataFileKey: string): string => dataFileKey.slice(0, dataFileKey.lastIndexOf('-'));

/** Converts a key or prefix under `ARCHIVE_PREFIX`. */
export const toWithheldKey = (archiveKey: string): string => WITHHELD_PREFIX + archiveKey.slice(ARCHIVE_PREFIX.length);

/** Whether `key` is that of a data file of the delivery `deliveryKey`. Both must belong to one property. */
export const isFileOfDelivery = (key: string, deliveryKey: string): boolean =>
  key.includes(`${deliveryKey.slice(deliveryKey.lastIndexOf('/'), -'.json'.length)}-`);

export const buildTombstoneKey = (ref: PropertyRef): string => `${PURGED_PREFIX}${computePropertyHash(ref)}.json`;

/** `target` is hashed, so that the key does not name what is purged. */
export const buildPurgeJournalKey = (target: object): string =>
  `${PURGE_JOURNALS_PREFIX}${computeShortHash(JSON.stringify(target))}.json`;

export const buildPropertyIndexKey = (ref: PropertyRef): string =>
  `${PROPERTY_INDEX_PREFIX}${buildPropertySlug(ref)}.json`;

export const buildRunRequestKey = (runId: string): string => `${RUN_REQUESTS_PREFIX}${runId}.json`;

export const buildRunCompletionsPrefix = (runId: string): string => `${COMPLETIONS_PREFIX}${runId}/`;

export const buildCompletionKey = (runId: string, accountId: string): string =>
  `${buildRunCompletionsPrefix(runId)}${accountId}.json`;

export const parseCompletionRunId = (completionKey: string): string => completionKey.split('/')[1] ?? '';

/** Accounts with the same source, credentials name and discovery `params` share one discovery result. */
export function buildDiscoveryResultKey(source: string, credentialsName: string | undefined, params: unknown): string {
  const hash = computeShortHash(JSON.stringify([source, credentialsName, params]));
  return `${DISCOVERY_RESULTS_PREFIX}${hash}.json`;
}

/** Omit `accountId` for an export that all accounts share. */
export const buildExportKey = (exportName: string, format: FileFormat, accountId?: string): string =>
  accountId ? `${EXPORTS_PREFIX}${exportName}/${accountId}.${format}` : `${EXPORTS_PREFIX}${exportName}.${format}`;

/** It has the form of a per-account export's key. An export's name cannot contain a hyphen, so none collides. */
export const buildHtmlReportKey = (accountId: string): string => `${EXPORTS_PREFIX}html-report/${accountId}.html`;

/** Returns undefined for the key of an export that all accounts share. */
export const parseExportAccountId = (exportKey: string): string | undefined =>
  exportKey.split('/')[2]?.replace(/\.[^.]*$/, '');

/** Creates a unique key. Keys with the same `prefix` sort by `time`. */
export function createTimestampedKey(prefix: string, time: number): string {
  const paddedTime = String(Math.floor(time)).padStart(13, '0');
  return `${prefix}${paddedTime}-${randomBytes(4).toString('hex')}.json`;
}

/** Returns the `time` that was passed to `createTimestampedKey`. */
export const parseKeyTime = (prefix: string, key: string): number => Number.parseInt(key.slice(prefix.length));

export const buildLoadResultKey = (loadRequestKey: string): string =>
  loadRequestKey.replace(/\.json$/, '.outcome.json');
