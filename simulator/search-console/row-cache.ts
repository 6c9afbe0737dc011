import type { RowBuffer } from '../row-buffer.ts';
import { aggregateDay, hasPosition } from './aggregation.ts';
import type { AnalyticsRow } from './aggregation.ts';
import type { DayQuery } from './query.ts';
import type { DayData, Site } from './site.ts';

export function serializeRows(rows: AnalyticsRow[], query: DayQuery): RowBuffer {
  const includesPosition = hasPosition(query);
  let json = '';
  for (const { keys, clicks, impressions, positionSum } of rows) {
    const prefix = keys.length > 0 ? `{"keys":${JSON.stringify(keys)},` : '{';
    const suffix = includesPosition ? `,"position":${positionSum / impressions}},\n` : '},\n';
    json += `${prefix}"clicks":${clicks},"impressions":${impressions},"ctr":${clicks / impressions}${suffix}`;
  }
  return { bytes: Buffer.from(json), rowCount: rows.length };
}

/** Caches serialised rows per `DayData` object and query, so replacing a `DayData` invalidates its entries. */
export class RowCache {
  readonly #buffersByDay = new WeakMap<DayData, Map<string, RowBuffer>>();
  #remainingBytes: number;

  constructor(capacityMegabytes: number) {
    this.#remainingBytes = capacityMegabytes * 2 ** 20;
  }

  get isFull(): boolean {
    return this.#remainingBytes <= 0;
  }

  getOrComputeRows(site: Site, dayData: DayData, query: DayQuery, now: number): RowBuffer {
    const cachedBuffer = this.#buffersByDay.get(dayData)?.get(query.cacheKey);
    if (cachedBuffer) return cachedBuffer;
    const buffer = serializeRows(aggregateDay(site, dayData, query, now), query);
    // Hourly rows are not cached, because those of the current day depend on `now`.
    if (!this.isFull && !query.dimensions.includes('hour')) {
      this.#buffersByDay.getOrInsertComputed(dayData, () => new Map()).set(query.cacheKey, buffer);
      this.#remainingBytes -= buffer.bytes.length;
    }
    return buffer;
  }
}
