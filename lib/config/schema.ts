import * as z from 'zod';
import { analyticsConfigShape } from '../analytics/config.ts';
import { buildListSchema, secretRefSchema, buildStrictObject, textSchema } from '../core/config-schemas.ts';
import { listWarehouseKeys, warehouseConfigShape } from '../warehouses/registry.ts';
import { awsSchema } from './aws.ts';
import { exportsSchema, htmlReportSchema } from './exports.ts';
import { notificationsSchema } from './notifications.ts';
import { customReportsSchema, sourceConfigShape } from './sources.ts';

const accountSchema = buildStrictObject({
  id: textSchema
    // The id becomes a file name and an object key.
    .refine((id) => /^[A-Za-z0-9][\w.@-]{0,63}$/.test(id), 'use up to 64 letters, digits, ".", "_", "@" and "-".')
    .describe('Your name for this set of properties.'),
  credentials: secretRefSchema.optional().describe("Google's own JSON: a service account key or a user's sign-in."),
  ...sourceConfigShape,
  ...analyticsConfigShape,
});

export const configSchema = buildStrictObject({
  $schema: z.string().optional().describe('Points an editor to the JSON Schema. searchlode ignores it.'),
  accounts: buildListSchema(accountSchema).refine((accounts) => accounts.length > 0, 'list at least one account.'),
  customReports: customReportsSchema.default([]).describe('Your own reports, each of which becomes a table.'),
  exports: exportsSchema.default([]).describe('Queries that are saved as CSV after each run.'),
  htmlReport: htmlReportSchema.optional().describe("Writes each account's HTML report after each run."),
  notifications: notificationsSchema.optional().describe('Webhooks that receive new alerts and failed runs.'),
  local: buildStrictObject({ directory: textSchema.default('.searchlode') }).prefault({}),
  aws: awsSchema.prefault({}),
  ...warehouseConfigShape,
}).superRefine((config, context) => {
  const [firstKey, secondKey] = listWarehouseKeys(config);
  if (!secondKey) return;
  const message = `a config has one warehouse. Remove this key or \`${firstKey}\`.`;
  context.addIssue({ code: 'custom', path: [secondKey], message });
});

/** A validated config with its defaults applied. It is plain JSON, and is itself a valid `ConfigInput`. */
export type Config = z.output<typeof configSchema>;
export type ConfigInput = z.input<typeof configSchema>;
export type Account = Config['accounts'][number];
