import * as z from 'zod';
import type { ObjectStore } from '../core/ports.ts';
import { defineIdentityCodec, ignoreDamagedObject, readDocument, writeDocument } from './codec.ts';
import { REJECTED_PASSWORD_KEY } from './keys.ts';

/** Identifies a password that the warehouse rejected. It contains nothing that is derived from the password. */
interface RejectedPassword {
  secretVersionId: string;
  /** The warehouse's error message. */
  reason: string;
}

const rejectedPasswordCodec = defineIdentityCodec<RejectedPassword>(
  1,
  z.object({ secretVersionId: z.string(), reason: z.string() }),
);

export const readRejectedPassword = (store: ObjectStore): Promise<RejectedPassword | undefined> =>
  readDocument(store, REJECTED_PASSWORD_KEY, rejectedPasswordCodec).catch(ignoreDamagedObject);

export const writeRejectedPassword = (store: ObjectStore, rejectedPassword: RejectedPassword): Promise<void> =>
  writeDocument(store, REJECTED_PASSWORD_KEY, rejectedPasswordCodec, rejectedPassword);

export const deleteRejectedPassword = (store: ObjectStore): Promise<void> => store.delete([REJECTED_PASSWORD_KEY]);
