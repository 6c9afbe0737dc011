import * as z from 'zod';
import { brandConfigShape } from '../../analytics/config.ts';
import type { SecretRef } from '../../core/ports.ts';
import {
  daySchema,
  buildListSchema,
  nameSchema,
  buildChoiceSchema,
  buildStrictObject,
  textSchema,
} from '../../core/config-schemas.ts';
import { bulkExportSchema } from './bulk-export/config.ts';

export const SEARCH_CONSOLE = 'search-console';

export const searchTypes = ['web', 'image', 'video', 'news', 'discover', 'googleNews', 'webMultimodal'] as const;
export type SearchType = (typeof searchTypes)[number];

/** The dimensions after `date`, in the order of a table's columns. */
export const dimensions = [
  'hour',
  'page',
  'query',
  'country',
  'device',
  'searchAppearance',
  'brandedClassification',
] as const;
export type Dimension = (typeof dimensions)[number];

export const aggregations = ['auto', 'byPage', 'byProperty'] as const;
export type Aggregation = (typeof aggregations)[number];

/** In `reports`, this keyword selects every report that is not opt-in. */
export const STANDARD_REPORTS_KEYWORD = 'standard';

/** Google's quota for one site. */
const MAX_INSPECTIONS_PER_DAY = 2000;

export const searchConsoleSchema = buildStrictObject({
  sites: buildListSchema(textSchema).optional().describe('Properties, or globs. Default: every readable property.'),
  excludeSites: buildListSchema(textSchema).default([]).describe('Properties, or globs, to leave out.'),
  searchTypes: buildListSchema(buildChoiceSchema(searchTypes))
    .default([...searchTypes])
    .describe('Default: all.'),
  startDate: daySchema.optional().describe('Default: all that Google keeps.'),
  dataState: buildChoiceSchema(['final', 'all'])
    .default('final')
    .describe('`all` also reads days that are not final yet.'),
  reports: buildListSchema(textSchema)
    .optional()
    .describe('Default: `standard`, the standard reports and all custom ones.'),
  bulkExport: bulkExportSchema,
  inspectionsPerDay: z
    .int(`give a whole number, from 1 to Google's quota of ${MAX_INSPECTIONS_PER_DAY}.`)
    .min(1)
    .max(MAX_INSPECTIONS_PER_DAY)
    .default(200)
    .describe('How many pages of each site the report `inspections` inspects in a day.'),
  ...brandConfigShape,
});

export const analyticsReportSchema = buildStrictObject({
  name: nameSchema.describe('The table is gsc_<name>.'),
  dimensions: buildListSchema(buildChoiceSchema(['date', ...dimensions]))
    .optional()
    .describe('What to group by. The date is always added.'),
  where: textSchema.optional().describe("Which searches to count, such as country = 'ind' AND device = 'MOBILE'."),
  searchTypes: buildListSchema(buildChoiceSchema(searchTypes))
    .optional()
    .describe("Default: each of the account's that Google allows."),
  aggregationType: buildChoiceSchema(aggregations)
    .optional()
    .describe('Default: by page if it involves pages, else by property.'),
  accounts: buildListSchema(textSchema).optional().describe('Default: every account that has `searchConsole`.'),
});

export type SearchConsoleSettings = z.output<typeof searchConsoleSchema>;
export type AnalyticsReportSettings = z.output<typeof analyticsReportSchema>;

/** A custom report that has a `resource` belongs to Google Ads. */
export const isAnalyticsReport = (report: object): report is AnalyticsReportSettings => !('resource' in report);

/** The part of the config that this source reads. */
export interface SearchConsoleConfig {
  accounts: readonly { id: string; credentials?: SecretRef; searchConsole?: SearchConsoleSettings }[];
  customReports: readonly object[];
}
