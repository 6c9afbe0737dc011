import type * as z from 'zod';
import { buildStrictObject, nameSchema, secretRefSchema, textSchema } from '../../core/config-schemas.ts';
import type { WarehouseDependencies } from '../../core/warehouse.ts';

const urlSchema = textSchema
  .refine((url) => /^https?:\/\//i.test(url) && URL.canParse(url), {
    error: "give the server's HTTP interface, such as https://clickhouse.example.com:8443.",
    abort: true,
  })
  // The config is deployed to AWS and the URL appears in error messages, so it must not contain a password.
  .refine(
    (url) => /^https?:\/\/[^/@?#]+\/?$/i.test(url),
    'give only the host and port. The user and password go in `credentials`, and the database in `database`.',
  );

export const clickhouseSchema = buildStrictObject({
  url: urlSchema.describe("The server's HTTP interface."),
  database: nameSchema.default('searchlode').describe('It is created if it is missing.'),
  credentials: secretRefSchema
    .optional()
    .describe('JSON with `username` and `password`. Default: the user `default`, with no password.'),
});

export type ClickhouseConfigInput = z.input<typeof clickhouseSchema>;
export type ClickhouseConfig = z.output<typeof clickhouseSchema>;
export type ClickhouseOptions = ClickhouseConfig & WarehouseDependencies;
