import * as z from 'zod';
import type { SecretRef } from '../../core/ports.ts';
import {
  daySchema,
  buildListSchema,
  nameSchema,
  buildChoiceSchema,
  buildStrictObject,
  textSchema,
} from '../../core/config-schemas.ts';
import { FIELD_TYPES } from './field-types.ts';

export const GOOGLE_ADS = 'google-ads';

/** Released in October 2026. Google retires a version about a year after its release. */
const DEFAULT_API_VERSION = 'v26';

/** Removes whitespace and any kind of dash: Google displays `123-456-7890`, and word processors convert the hyphens. */
const normalizeCustomerId = (text: string): string => text.replaceAll(/[\s\p{Pd}]/gu, '');

const customerIdSchema = textSchema.transform(normalizeCustomerId).refine((id) => /^\d{10}$/.test(id), {
  error: ({ input }) => `"${String(input)}" is not a customer id. Write its ten digits, as in 123-456-7890.`,
});

export const googleAdsSchema = buildStrictObject({
  customers: buildListSchema(customerIdSchema)
    .optional()
    .describe('Customer ids. A manager id selects its enabled clients. Default: all that the login can access.'),
  excludeCustomers: buildListSchema(customerIdSchema).default([]).describe('Clients to exclude.'),
  loginCustomerId: customerIdSchema
    .optional()
    .describe('The manager through which the login accesses them. Default: it is looked up.'),
  startDate: daySchema.optional().describe('Default: all that Google keeps.'),
  lookbackDays: z
    .int('give a whole number of days, from 1 to 90.')
    .min(1)
    .max(90)
    .default(30)
    .describe('How many days are read again each day, since conversions arrive late.'),
  reports: buildListSchema(textSchema).optional().describe('Default: the standard reports and all custom ones.'),
  apiVersion: textSchema
    .transform((version) => version.replace(/^v?/i, 'v'))
    .refine((version) => /^v\d+$/.test(version), 'write a major version, such as v26.')
    .optional()
    .describe('The version of the Google Ads API. Default: the one that this release was written for.'),
});

const fieldNameSchema = z
  .string()
  .trim()
  .regex(/^[a-z][a-z\d_]*(\.[a-z][a-z\d_]*)+$/, {
    error: ({ input }) => `"${String(input)}" is not a GAQL field. Write it as in metrics.cost_micros.`,
  });

const fieldSchema = z.preprocess(
  (value) => (typeof value === 'string' ? { field: value } : value),
  buildStrictObject({
    field: fieldNameSchema.describe('A GAQL field.'),
    column: nameSchema.optional().describe("Default: the field's name, with _ for dots."),
    type: buildChoiceSchema(FIELD_TYPES).optional().describe('Default: the type that Google publishes.'),
  }).meta({ type: ['string', 'object'] }),
);

export const adsReportSchema = buildStrictObject({
  name: nameSchema.describe('The table is ads_<name>.'),
  resource: z
    .string()
    .regex(/^[a-z][a-z_]*$/, 'write a GAQL resource, such as campaign or keyword_view.')
    .describe('The resource in the GAQL FROM clause.'),
  fields: buildListSchema(fieldSchema).describe('GAQL fields, with at least one metric. The date is always added.'),
  accounts: buildListSchema(textSchema).optional().describe('Default: every account that has `googleAds`.'),
});

export type GoogleAdsSettings = z.output<typeof googleAdsSchema>;
export type AdsReportSettings = z.output<typeof adsReportSchema>;

export const getApiVersion = ({ apiVersion }: GoogleAdsSettings): string => apiVersion ?? DEFAULT_API_VERSION;

export const isAdsReport = (report: unknown): report is AdsReportSettings =>
  typeof report === 'object' && report !== null && ('resource' in report || 'fields' in report);

/** The part of the config that this source reads. */
export interface GoogleAdsConfig {
  accounts: readonly { id: string; credentials?: SecretRef; googleAds?: GoogleAdsSettings }[];
  customReports: readonly object[];
}
