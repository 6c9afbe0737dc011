// Chooses the pages to inspect on one day.
import { computeShortHash } from '../../../core/archive.ts';
import { addDays, type Day } from '../../../core/dates.ts';
import type { AnalyticsApi } from '../api.ts';
import { PAGE_SIZE } from '../query-spec.ts';

/** Long enough that a page that has dropped out of Google's index is still inspected. */
const RANKING_DAY_COUNT = 90;

export interface SelectedPage {
  page: string;
  /** The page's hash. Absent for a top page, which is inspected every day. */
  rotationKey?: string;
}

/** Returns the site's pages by descending clicks. */
export async function fetchRankedPages(api: AnalyticsApi, site: string, endDate: Day): Promise<string[]> {
  const { rows = [] } = await api.queryAnalytics(site, {
    startDate: addDays(endDate, -RANKING_DAY_COUNT),
    endDate,
    dimensions: ['page'],
    dataState: 'all',
    rowLimit: PAGE_SIZE,
  });
  rows.sort((a, b) => b.clicks - a.clicks || b.impressions - a.impressions);
  // Google reports each URL fragment separately, but indexes only the page.
  return [...new Set(rows.map(({ keys }) => (keys[0] ?? '').replace(/#.*/s, '')))];
}

/**
 * Gives half of `budget` to the top pages. The other pages rotate, starting after `cursor`, in the order of their
 * hashes, which does not change with their ranking.
 */
export function selectPages(rankedPages: readonly string[], budget: number, cursor: string): SelectedPage[] {
  const topPageCount = Math.floor(budget / 2);
  const topPages = rankedPages.slice(0, topPageCount).map((page) => ({ page }));
  const otherPages = rankedPages
    .slice(topPageCount)
    .map((page) => ({ page, rotationKey: computeShortHash(page) }))
    .sort((a, b) => (a.rotationKey < b.rotationKey ? -1 : 1));
  const rotatedPages = [
    ...otherPages.filter(({ rotationKey }) => rotationKey > cursor),
    ...otherPages.filter(({ rotationKey }) => rotationKey <= cursor),
  ];
  return [...topPages, ...rotatedPages.slice(0, budget - topPageCount)];
}
