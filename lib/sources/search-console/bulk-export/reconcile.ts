import type { MetricTotals } from '../../../core/archive.ts';
import { hasShortfall } from '../../../core/coverage.ts';
import type { ExportOutput } from './task-params.ts';

export interface ReconciliationInput extends Pick<
  ExportOutput,
  'apiTotals' | 'isSuspect' | 'isReexported' | 'minUnreconciledImpressions'
> {
  /** The totals of all of the partition's rows of the search type, anonymised ones included. */
  tableTotals: MetricTotals;
  /** The totals of the rows that count in the slice. */
  sliceTotals: MetricTotals;
  /** Whether the table counts as the API's totals do. A table that counts by page can exceed them. */
  isComparable: boolean;
  /** Whether the slice may have more rows than the API serves. */
  mayExceedRowCap: boolean;
}

export interface Reconciliation {
  /** If false, the API is read for the day too, and the overwrite policy keeps the better read. */
  isConclusive: boolean;
  isDelivered: boolean;
  /** The slice's totals, plus whatever the table lacks. */
  controlTotal?: MetricTotals;
}

/** Compares one search type of a partition with the API's totals for that day. */
export function reconcileExport(input: ReconciliationInput): Reconciliation {
  const { apiTotals, tableTotals, sliceTotals, minUnreconciledImpressions = Infinity } = input;
  // A partition that BigQuery has expired is empty, although ExportLog still lists its day.
  const hasRows = tableTotals.impressions > 0;
  if (!apiTotals) {
    // Expiry adds no epoch, so an empty re-export is a revision, on which the overwrite policy decides.
    const isConclusive = hasRows || input.isReexported === true;
    return { isConclusive, isDelivered: isConclusive };
  }

  const controlTotal = {
    clicks: sliceTotals.clicks + Math.max(0, apiTotals.clicks - tableTotals.clicks),
    impressions: sliceTotals.impressions + Math.max(0, apiTotals.impressions - tableTotals.impressions),
  };
  const isExcessive = input.isComparable && hasShortfall(apiTotals, tableTotals);
  const isShort = hasShortfall(tableTotals, apiTotals);
  const isConclusive = !input.isSuspect && !isExcessive && !isShort;
  // A short slice is marked `partial`. Any other mismatch would pass for `complete`, so the API's read is preferred.
  const isUseful = hasRows && (isShort || input.mayExceedRowCap);
  const isDelivered = isConclusive || (isUseful && sliceTotals.impressions >= minUnreconciledImpressions);
  return { isConclusive, isDelivered, controlTotal };
}
