import type { Row } from '../../../core/report.ts';
import type { RowBuffer } from '../../../core/source.ts';

/** The values of the dimensions, then clicks, impressions and the sum of positions. */
export type SumRow = (string | number | null)[];

/** The most keys in memory for one summer, and the expected size of a bucket. */
const MAX_KEY_COUNT = 40_000;
const METRIC_COUNT = 3;
const FNV_OFFSET_BASIS = 0x81_1c_9d_c5;
const FNV_PRIME = 0x01_00_01_93;

/** Only a query can contain U+0001, and it is followed by country and device only, so keys are unambiguous. */
function buildKey(row: SumRow, dimensionCount: number): string {
  if (dimensionCount === 1) return (row[0] as string | null) ?? '';
  let key = '';
  for (let index = 0; index < dimensionCount; index++) key += `${row[index] ?? ''}\u0001`;
  return key;
}

function computeHash(row: SumRow, dimensionCount: number): number {
  let hash = FNV_OFFSET_BASIS;
  for (let index = 0; index < dimensionCount; index++) {
    const text = (row[index] as string | null) ?? '';
    for (let offset = 0; offset < text.length; offset++) hash = Math.imul(hash ^ text.charCodeAt(offset), FNV_PRIME);
  }
  return hash >>> 8;
}

/**
 * Sums rows that have equal dimensions, in bounded memory. When it has too many keys, it moves them to buckets in a
 * `RowBuffer`, by hash, and sums each bucket at the end.
 */
export class RowSummer {
  readonly #buffer: RowBuffer;
  readonly #name: string;
  readonly #dimensionCount: number;
  readonly #bucketCount: number;
  readonly #rowsByKey = new Map<string, SumRow>();
  /** Replaces `#rowsByKey` once keys prove to be mostly unique, when summing before the spill would save nothing. */
  #unsummedRows: SumRow[] | undefined;
  #addedRowCount = 0;
  #hasSpilled = false;

  /** `name` must be unique among the summers that share `buffer`. */
  constructor(buffer: RowBuffer, name: string, dimensionCount: number, maxRowCount: number) {
    this.#buffer = buffer;
    this.#name = name;
    this.#dimensionCount = dimensionCount;
    this.#bucketCount = Math.ceil(maxRowCount / MAX_KEY_COUNT);
  }

  /** Takes ownership of `row`. */
  add(row: SumRow): void {
    this.#addedRowCount++;
    if (this.#unsummedRows) this.#unsummedRows.push(row);
    else this.#addToSums(row);
    if ((this.#unsummedRows?.length ?? this.#rowsByKey.size) >= MAX_KEY_COUNT) this.#spill();
  }

  /** Yields one row for each key, in chunks. */
  *takeSums(): Generator<SumRow[]> {
    if (!this.#hasSpilled) {
      yield this.#takeRowsInMemory();
      return;
    }
    this.#spill();
    for (let bucket = 0; bucket < this.#bucketCount; bucket++) {
      for (const rows of this.#buffer.takeChunks(`${this.#name} ${bucket}`)) {
        for (const row of rows) this.#addToSums(row as SumRow);
      }
      yield this.#takeRowsInMemory();
    }
  }

  #addToSums(row: SumRow): void {
    const dimensionCount = this.#dimensionCount;
    const sums = this.#rowsByKey.getOrInsert(buildKey(row, dimensionCount), row) as number[];
    if (sums === row) return;
    for (let index = dimensionCount; index < dimensionCount + METRIC_COUNT; index++)
      sums[index]! += row[index] as number;
  }

  #takeRowsInMemory(): SumRow[] {
    const rows = [...this.#rowsByKey.values(), ...(this.#unsummedRows?.splice(0) ?? [])];
    this.#rowsByKey.clear();
    return rows;
  }

  #spill(): void {
    const rows = this.#takeRowsInMemory();
    const buckets = Array.from({ length: this.#bucketCount }, (): Row[] => []);
    for (const row of rows) buckets[computeHash(row, this.#dimensionCount) % this.#bucketCount]!.push(row);
    for (const [bucket, bucketRows] of buckets.entries()) this.#buffer.append(`${this.#name} ${bucket}`, bucketRows);
    if (rows.length > this.#addedRowCount / 2) this.#unsummedRows ??= [];
    this.#addedRowCount = 0;
    this.#hasSpilled = true;
  }
}
