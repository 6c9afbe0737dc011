import { type AnalysisContext, queryRows } from './analysis.ts';

interface PageOptions {
  /** An ORDER BY list over the alias `p`. It must order the rows totally, so that pages do not overlap. */
  order: string;
  limit: number;
  offset: number;
}

/** Sorts and paginates the rows of `sql` in the warehouse. Runs a second query only for a page past the last row. */
export async function querySortedPage<Row>(
  context: AnalysisContext,
  sql: string,
  { order, limit, offset }: PageOptions,
): Promise<{ rows: Row[]; totalRowCount: number }> {
  const queryPage = (rowLimit: number, rowOffset: number) =>
    queryRows<Row & { total_row_count: number }>(
      context,
      `SELECT p.*, COUNT(*) OVER () AS total_row_count FROM (${sql}) AS p ORDER BY ${order} LIMIT ${rowLimit} OFFSET ${rowOffset}`,
    );
  const rows = await queryPage(limit, offset);
  const [firstRow] = rows.length === 0 && offset > 0 ? await queryPage(1, 0) : rows;
  return { rows, totalRowCount: firstRow?.total_row_count ?? 0 };
}
