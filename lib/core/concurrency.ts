import pLimit from 'p-limit';

/** High enough to hide S3 latency, and low enough to bound memory. */
const DEFAULT_CONCURRENCY = 16;

/** Results are in the order of `items`. */
export const mapConcurrently = <Item, Result>(
  items: Iterable<Item>,
  mapper: (item: Item) => Promise<Result>,
  concurrency = DEFAULT_CONCURRENCY,
): Promise<Result[]> => pLimit(concurrency).map(items, mapper);
