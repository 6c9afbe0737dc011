// A probe in stored format 1 has no `lastFinalDay`, and delivered no slice for a day without traffic.
import { addDays, type DayRange, intersectRanges } from '../../core/dates.ts';
import { getRetentionRange, USUAL_PUBLICATION_DELAY_DAYS } from './retention.ts';
import type { Probe } from './state.ts';

/** Returns the ranges in which a day without a totals slice has been read, and had no traffic. */
export function listUnrecordedZeroRanges(probes: readonly Probe[] = []): DayRange[] {
  return probes
    .filter(({ lastFinalDay }) => lastFinalDay === undefined)
    .map((probe) => {
      const { from, to } = getRetentionRange(probe.readAt);
      return intersectRanges(probe, { from, to: addDays(to, -USUAL_PUBLICATION_DELAY_DAYS) });
    });
}
