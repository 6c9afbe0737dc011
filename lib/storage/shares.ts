// The dashboard links that `searchlode share` has issued. A token is never stored: its hash names the document.
import { hash } from 'node:crypto';
import * as z from 'zod';
import type { ObjectStore } from '../core/ports.ts';
import { defineIdentityCodec, ignoreDamagedObject, readDocument, writeDocument } from './codec.ts';
import { readIntactDocuments, updateDocuments } from './collections.ts';
import { SHARES_PREFIX } from './keys.ts';

export interface Share {
  /** Identifies the link in `--list` and `--revoke`. It is unrelated to the token. */
  id: string;
  accountId: string;
  /** ISO 8601 timestamps. */
  createdAt: string;
  expiresAt?: string;
}

const shareCodec = defineIdentityCodec<Share>(
  1,
  z.object({
    id: z.string(),
    accountId: z.string(),
    createdAt: z.iso.datetime(),
    expiresAt: z.iso.datetime().optional(),
  }),
);

const buildShareKey = (token: string): string => `${SHARES_PREFIX}${hash('sha256', token)}.json`;

export const writeShare = (store: ObjectStore, token: string, share: Share): Promise<void> =>
  writeDocument(store, buildShareKey(token), shareCodec, share);

export const readShare = (store: ObjectStore, token: string): Promise<Share | undefined> =>
  readDocument(store, buildShareKey(token), shareCodec).catch(ignoreDamagedObject);

export async function readShares(store: ObjectStore): Promise<Share[]> {
  const shares = await readIntactDocuments(store, await store.list(SHARES_PREFIX), shareCodec);
  return shares.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

export const deleteShares = (store: ObjectStore, shouldDelete: (share: Share) => boolean): Promise<void> =>
  updateDocuments(store, SHARES_PREFIX, shareCodec, (share) => (shouldDelete(share) ? undefined : share));
