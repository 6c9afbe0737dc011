import type { QueryResult, QuerySession } from '../core/warehouse.ts';

/** Returns the slice, row and click counts of each Search Console site and report. The SQL is for DuckDB only. */
export function queryCoverageSummary(session: QuerySession): Promise<QueryResult> {
  return session.query(`
    SELECT site_url, report, COUNT(*) AS slices, COUNT(*) FILTER (status = 'complete') AS complete,
      SUM(row_count) AS rows, SUM(clicks) AS clicks
    FROM gsc_coverage GROUP BY site_url, report ORDER BY site_url, rows`);
}

/** Returns the number and date range of the Search Console slices that have each coverage status. */
export function queryCoverageByStatus(session: QuerySession): Promise<QueryResult> {
  return session.query(`
    SELECT c.status AS status, COUNT(*) AS slice_count, MIN(c.date) AS first_day, MAX(c.date) AS last_day
    FROM gsc_coverage AS c GROUP BY c.status ORDER BY c.status`);
}
