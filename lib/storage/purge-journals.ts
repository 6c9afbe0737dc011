import * as z from 'zod';
import type { PropertyRef } from '../core/archive.ts';
import type { ObjectStore } from '../core/ports.ts';
import { defineCodec, ignoreDamagedObject, readDocument, writeDocument } from './codec.ts';
import { readIntactDocuments } from './collections.ts';
import { buildPurgeJournalKey, PURGE_JOURNALS_PREFIX } from './keys.ts';
import { propertyRefSchema } from './shared-schemas.ts';

export type PurgeTarget = { site: string } | { account: string };

/** Written before a purge deletes anything and deleted last, because a purge deletes the data that it is planned from. */
export interface PurgeJournal {
  target: PurgeTarget;
  /** The properties to delete, and the account if the target is one. */
  refs: PropertyRef[];
  /** The other accounts whose records referred to `refs`. */
  redactedAccountIds: string[];
}

export const purgeJournalCodec = defineCodec({
  format: 1,
  schema: z.object({
    subject: z.union([z.object({ site: z.string() }), z.object({ account: z.string() })]),
    refs: z.array(propertyRefSchema),
    rewritten: z.array(z.string()),
  }),
  fromStored: (stored): PurgeJournal => ({
    target: stored.subject,
    refs: stored.refs,
    redactedAccountIds: stored.rewritten,
  }),
  toStored: (journal) => ({ subject: journal.target, refs: journal.refs, rewritten: journal.redactedAccountIds }),
});

/** Returns undefined if the journal is missing or damaged. */
export const readPurgeJournal = (store: ObjectStore, target: PurgeTarget): Promise<PurgeJournal | undefined> =>
  readDocument(store, buildPurgeJournalKey(target), purgeJournalCodec).catch(ignoreDamagedObject);

/** Returns the journal of every unfinished purge. */
export async function readPurgeJournals(store: ObjectStore): Promise<PurgeJournal[]> {
  return readIntactDocuments(store, await store.list(PURGE_JOURNALS_PREFIX), purgeJournalCodec);
}

export const writePurgeJournal = (store: ObjectStore, journal: PurgeJournal): Promise<void> =>
  writeDocument(store, buildPurgeJournalKey(journal.target), purgeJournalCodec, journal);

export const deletePurgeJournal = (store: ObjectStore, target: PurgeTarget): Promise<void> =>
  store.delete([buildPurgeJournalKey(target)]);
