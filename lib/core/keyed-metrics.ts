export interface KeyedMetrics {
  key: string;
  clicks: number;
  impressions: number;
  /** The position multiplied by `impressions`. */
  weightedPosition: number;
}

/**
 * Sums the metrics of each key, in bounded memory. Yields the keys by descending clicks, then by descending impressions,
 * then in the order of their first occurrence.
 */
export type SumByKey = (chunks: AsyncIterable<KeyedMetrics[]>) => AsyncIterable<KeyedMetrics[]>;
