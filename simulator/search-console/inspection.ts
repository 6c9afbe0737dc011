import { DAY_MS } from '../calendar.ts';
import { deriveSeed, hashToFraction } from '../random.ts';
import type { Site } from './site.ts';
import { generateSitemaps } from './sitemaps.ts';

// Cumulative fractions of URLs: 5% are unknown, 7% are duplicates and 8% are crawled but not indexed.
const UNKNOWN_THRESHOLD = 0.05;
const DUPLICATE_THRESHOLD = 0.12;
const NOT_INDEXED_THRESHOLD = 0.2;

/** Google's `indexStatusResult`. A URL that was never crawled has only the required fields. */
export interface IndexStatus {
  verdict: string;
  coverageState: string;
  robotsTxtState: string;
  indexingState: string;
  pageFetchState: string;
  lastCrawlTime?: string;
  crawledAs?: string;
  googleCanonical?: string;
  userCanonical?: string;
  sitemap?: string[];
  referringUrls?: string[];
}

export function isUrlInSite({ spec, rootUrl }: Site, url: string): boolean {
  if (!URL.canParse(url)) return false;
  const domain = /^sc-domain:(.*)/.exec(spec.url)?.[1];
  return domain ? `.${new URL(url).hostname}`.endsWith(`.${domain}`) : url.startsWith(rootUrl);
}

function getCoverageState(quantile: number): string {
  if (quantile < DUPLICATE_THRESHOLD) return 'Duplicate, Google chose different canonical than user';
  if (quantile < NOT_INDEXED_THRESHOLD) return 'Crawled - currently not indexed';
  return 'Submitted and indexed';
}

export function generateIndexStatus(site: Site, url: string, today: number): IndexStatus {
  const seed = deriveSeed(site.seed, url);
  // The root URL is always indexed.
  const quantile = url === site.rootUrl ? 1 : hashToFraction(seed, 0);
  if (quantile < UNKNOWN_THRESHOLD) {
    return {
      verdict: 'NEUTRAL',
      coverageState: 'URL is unknown to Google',
      robotsTxtState: 'ROBOTS_TXT_STATE_UNSPECIFIED',
      indexingState: 'INDEXING_STATE_UNSPECIFIED',
      pageFetchState: 'PAGE_FETCH_STATE_UNSPECIFIED',
    };
  }
  const crawlIntervalDays = 2 + Math.floor(hashToFraction(seed, 1) * 20);
  const lastCrawlDay = today - 1 - (today % crawlIntervalDays);
  const lastCrawlTime = new Date((lastCrawlDay + hashToFraction(seed, 2)) * DAY_MS);
  const sitemapUrl = generateSitemaps(site, today)[0]?.path;
  return {
    verdict: quantile < NOT_INDEXED_THRESHOLD ? 'NEUTRAL' : 'PASS',
    coverageState: getCoverageState(quantile),
    robotsTxtState: 'ALLOWED',
    indexingState: 'INDEXING_ALLOWED',
    pageFetchState: 'SUCCESSFUL',
    lastCrawlTime: `${lastCrawlTime.toISOString().slice(0, 19)}Z`,
    crawledAs: 'MOBILE',
    googleCanonical: quantile < DUPLICATE_THRESHOLD ? site.rootUrl : url,
    userCanonical: url,
    ...(sitemapUrl !== undefined && { sitemap: [sitemapUrl] }),
    ...(url !== site.rootUrl && { referringUrls: [site.rootUrl] }),
  };
}
