// Reports a property's withheld reads at the end of its job, and applies `keepStored`.
import type { StreamRef } from '../../core/archive.ts';
import { computeDaySpan, type Day } from '../../core/dates.ts';
import type { Failure } from '../../core/errors.ts';
import type { SyncFilter } from '../../core/run.ts';
import { isRejected, listPendingReads } from '../../core/withheld-reads.ts';
import type { PropertyIndex } from '../../storage/property-index.ts';

/** Pending reads that lose fewer impressions than this, over all streams of a property, are only a notice. */
const MIN_FAILURE_IMPRESSIONS = 100;

function describeDays(days: readonly Day[], { table, variant }: StreamRef): string {
  const { from, to } = computeDaySpan(days);
  const stream = `${table} ${variant}`.trimEnd();
  return days.length === 1 ? `${from} of ${stream}` : `${days.length} days of ${stream} (${from} to ${to})`;
}

/** Returns the failures and notices for `streams`. With `filter.keepStored`, it marks their pending reads as kept. */
export function resolveWithheldReads(
  index: PropertyIndex,
  streams: readonly StreamRef[],
  { filter, requestedAt }: { filter: SyncFilter; requestedAt: number },
): { failures: Failure[]; notices: Failure[] } {
  const { property } = index.ref;
  const isSelected = (date: Day) => date >= (filter.from ?? date) && date <= (filter.to ?? date);
  const pendingMessages: Failure[] = [];
  const notices: Failure[] = [];
  let totalLostImpressions = 0;

  for (const { table, variant } of streams) {
    const stream = { table, variant };
    const pendingReads = listPendingReads(index.getStream(stream), requestedAt).filter(({ date }) => isSelected(date));
    const pendingDays = pendingReads.map(({ date }) => date);
    if (pendingDays.length > 0 && filter.keepStored) {
      index.keepStoredDays(stream, pendingDays);
    } else if (pendingDays.length > 0) {
      const lostImpressions = pendingReads.reduce((sum, read) => sum + (read.lostImpressions ?? 0), 0);
      totalLostImpressions += lostImpressions;
      pendingMessages.push({
        code: 'PendingRevisions',
        message: `The API returned ${lostImpressions.toLocaleString('en')} fewer impressions than are stored for ${describeDays(pendingDays, stream)}, so the stored rows were kept.`,
        fix: 'If this is an outage, wait: each run checks again. Otherwise run `searchlode sync --accept-revisions` to load the smaller days, or `searchlode sync --keep-stored` to keep the stored days and stop this message.',
        property,
        ...stream,
      });
    }

    const unconfirmedDays = Object.entries(index.getStream(stream).unconfirmedReads)
      .filter(([date, read]) => read.readAt >= requestedAt && !isRejected(read) && !pendingDays.includes(date))
      .map(([date]) => date);
    if (unconfirmedDays.length === 0) continue;
    notices.push({
      code: 'Held',
      message: `The API returned less data than is stored for ${describeDays(unconfirmedDays, stream)}, so the stored rows were kept.`,
      fix: 'No action is needed: the request is repeated on the next day.',
      property,
      ...stream,
    });
  }

  if (totalLostImpressions >= MIN_FAILURE_IMPRESSIONS) return { failures: pendingMessages, notices };
  return { failures: [], notices: [...pendingMessages, ...notices] };
}
