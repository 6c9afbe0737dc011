/** Returns the next number in [0, 1). */
export type Random = () => number;

function hashInt32(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x7feb352d);
  bits = Math.imul(bits ^ (bits >>> 15), 0x846ca68b);
  return bits ^ (bits >>> 16);
}

/** Returns a 32-bit hash of `seed` and `label`, for use as another seed. */
export function deriveSeed(seed: number, label: string): number {
  let hash = hashInt32(seed);
  for (let i = 0; i < label.length; i++) hash = hashInt32(hash + label.charCodeAt(i) + 1);
  return hash;
}

/** Returns a pseudorandom number in [0, 1) that depends only on `seed` and `index`. */
export function hashToFraction(seed: number, index: number): number {
  return (hashInt32(seed + Math.imul(index, 0x9e3779b9)) >>> 0) / 2 ** 32;
}

export function createSeededRandom(seed: number): Random {
  let drawCount = 0;
  return () => {
    drawCount++;
    return hashToFraction(seed, drawCount);
  };
}

/** Returns the item at `index` (rounded down) modulo the length of `items`. */
export function getCyclicItem<T>(items: readonly T[], index: number): T {
  return items[Math.floor(index) % items.length]!;
}
