import type { KeyedMetrics } from '../core/keyed-metrics.ts';

// With one thread, floating-point sums are added in the same order on every run.
const SETUP_SQL = `SET threads = 1; SET memory_limit = '128MB'; SET streaming_buffer_size = '1MB';
CREATE TABLE metrics ("key" VARCHAR, clicks DOUBLE, impressions DOUBLE, weighted_position DOUBLE, row_index DOUBLE)`;
const SUM_SQL = `SELECT "key", SUM(clicks), SUM(impressions), SUM(weighted_position) FROM metrics
GROUP BY "key" ORDER BY 2 DESC, 3 DESC, MIN(row_index)`;

/** Implements `SumByKey` in a temporary DuckDB database, which spills to disk. */
export async function* sumByKey(chunks: AsyncIterable<KeyedMetrics[]>): AsyncGenerator<KeyedMetrics[]> {
  // Most live queries need no sums, and so do not load DuckDB.
  const { openStagingDatabase } = await import('./import/staging-database.ts');
  using database = await openStagingDatabase();
  const { connection } = database;
  await connection.run(SETUP_SQL);

  const appender = await connection.createAppender('metrics');
  let rowIndex = 0;
  try {
    for await (const chunk of chunks) {
      for (const { key, clicks, impressions, weightedPosition } of chunk) {
        appender.appendVarchar(key);
        for (const value of [clicks, impressions, weightedPosition, rowIndex]) appender.appendDouble(value);
        appender.endRow();
        rowIndex++;
      }
    }
  } finally {
    appender.closeSync();
  }

  for await (const chunk of await connection.stream(SUM_SQL)) {
    const rows = chunk.getRows() as [string, number, number, number][];
    yield rows.map(([key, clicks, impressions, weightedPosition]) => ({ key, clicks, impressions, weightedPosition }));
  }
}
