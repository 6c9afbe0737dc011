// The response bodies of the Search Console API. Google omits an empty list.
import * as z from 'zod';

const textSchema = z.string().optional();
/** Google serializes 64-bit counts as strings. */
const countSchema = z.union([z.string().regex(/^\d+$/), z.number()]).optional();
const timeSchema = z
  .string()
  .refine((text) => !Number.isNaN(Date.parse(text)))
  .optional();

export const siteListSchema = z.object({
  siteEntry: z.array(z.object({ siteUrl: z.string(), permissionLevel: textSchema })).optional(),
});

const sitemapSchema = z.object({
  path: textSchema,
  type: textSchema,
  lastSubmitted: timeSchema,
  lastDownloaded: timeSchema,
  isPending: z.boolean().optional(),
  isSitemapsIndex: z.boolean().optional(),
  warnings: countSchema,
  errors: countSchema,
  contents: z.array(z.object({ type: textSchema, submitted: countSchema, indexed: countSchema })).optional(),
});

export const sitemapListSchema = z.object({ sitemap: z.array(sitemapSchema).optional() });

const indexStatusSchema = z.object({
  verdict: textSchema,
  coverageState: textSchema,
  robotsTxtState: textSchema,
  indexingState: textSchema,
  pageFetchState: textSchema,
  lastCrawlTime: timeSchema,
  crawledAs: textSchema,
  googleCanonical: textSchema,
  userCanonical: textSchema,
  sitemap: z.array(z.string()).optional(),
  referringUrls: z.array(z.string()).optional(),
});

export const inspectionSchema = z.object({
  inspectionResult: z.object({ indexStatusResult: indexStatusSchema.optional() }).optional(),
});

export type Sitemap = z.output<typeof sitemapSchema>;
export type IndexStatus = z.output<typeof indexStatusSchema>;

export interface ApiRow {
  keys: string[];
  clicks: number;
  impressions: number;
  ctr: number;
  position?: number;
}

/** A page has up to 25,000 rows, which an object schema would copy. */
function isApiRow(row: Partial<ApiRow> | null, keyCount: number): boolean {
  if (typeof row?.clicks !== 'number' || typeof row.impressions !== 'number') return false;
  const { keys = [], ctr = 0, position = 0 } = row;
  if (typeof ctr !== 'number' || typeof position !== 'number') return false;
  return Array.isArray(keys) && keys.length === keyCount && keys.every((key) => typeof key === 'string');
}

const queryResponseSchema = z.object({
  rows: z.custom<ApiRow[]>(Array.isArray).optional(),
  /** Google's API reference and its client library spell this field differently. */
  metadata: z.object({ firstIncompleteDate: textSchema, first_incomplete_date: textSchema }).optional(),
});

export type QueryResponse = z.output<typeof queryResponseSchema>;

/** Throws unless every row has its metrics and `keyCount` keys. */
export function parseQueryResponse(body: unknown, keyCount: number): QueryResponse {
  const response = queryResponseSchema.parse(body);
  if (response.rows?.some((row) => !isApiRow(row, keyCount))) throw new TypeError('A row lacks a key or a metric.');
  return response;
}
