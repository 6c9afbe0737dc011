import type * as z from 'zod';
import { buildStrictObject, nameSchema, secretRefSchema } from '../../core/config-schemas.ts';
import type { WarehouseDependencies } from '../../core/warehouse.ts';

export const postgresSchema = buildStrictObject({
  url: secretRefSchema
    // The config is deployed to AWS, and a secret's location appears in error messages.
    .refine(
      ({ file, secret }) => !`${file} ${secret}`.includes('://'),
      'give the name of a file or secret that contains the URL, not the URL itself.',
    )
    .describe('Contains postgres://USER:PASSWORD@HOST:PORT/DATABASE.'),
  schema: nameSchema.default('searchlode').describe('It is created if it is missing.'),
  caCertificate: secretRefSchema
    .optional()
    .describe("The PEM certificates that verify the server's. Default: the public certificate authorities."),
});

export type PostgresConfigInput = z.input<typeof postgresSchema>;
export type PostgresConfig = z.output<typeof postgresSchema>;
export type PostgresOptions = PostgresConfig & WarehouseDependencies;
