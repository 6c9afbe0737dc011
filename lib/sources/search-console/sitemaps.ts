import { type Row, toRow } from '../../core/report.ts';
import type { SearchConsoleApi, Sitemap } from './api.ts';
import { sitemapsReport } from './reports.ts';

const toTimestamp = (text: string | null | undefined): string | null => (text ? new Date(text).toISOString() : null);

function toSitemapRow(sitemap: Sitemap, indexPath: string | undefined): Row {
  const contents = (sitemap.contents ?? []).map(({ type, submitted, indexed }) => ({
    type,
    submitted: Number(submitted ?? 0),
    indexed: indexed === undefined ? null : Number(indexed),
  }));
  const indexedCounts = contents.flatMap(({ indexed }) => indexed ?? []);
  return toRow(sitemapsReport, {
    path: sitemap.path,
    sitemap_index: indexPath,
    type: sitemap.type,
    last_submitted: toTimestamp(sitemap.lastSubmitted),
    last_downloaded: toTimestamp(sitemap.lastDownloaded),
    is_pending: sitemap.isPending ?? false,
    is_sitemaps_index: sitemap.isSitemapsIndex ?? false,
    warnings: Number(sitemap.warnings ?? 0),
    errors: Number(sitemap.errors ?? 0),
    submitted: contents.reduce((sum, { submitted }) => sum + submitted, 0),
    indexed: indexedCounts.length > 0 ? indexedCounts.reduce((sum, count) => sum + count) : null,
    contents: JSON.stringify(contents),
  });
}

/**
 * Returns one row for each sitemap of `site`, with each sitemap index followed by its children.
 * @param onRequestCount Called after the first response, with the total number of requests needed.
 */
export async function fetchSitemapRows(
  api: SearchConsoleApi,
  site: string,
  onRequestCount?: (requestCount: number) => void,
): Promise<Row[]> {
  const submittedSitemaps = await api.listSitemaps(site);
  onRequestCount?.(1 + submittedSitemaps.filter(({ isSitemapsIndex }) => isSitemapsIndex).length);
  const rowsByPath = new Map<Sitemap['path'], Row>();
  for (const sitemap of submittedSitemaps) {
    if (!rowsByPath.has(sitemap.path)) rowsByPath.set(sitemap.path, toSitemapRow(sitemap, undefined));
    if (!sitemap.isSitemapsIndex || !sitemap.path) continue;
    const children = await api.listSitemaps(site, sitemap.path);
    for (const child of children) rowsByPath.set(child.path, toSitemapRow(child, sitemap.path));
  }
  return [...rowsByPath.values()];
}
