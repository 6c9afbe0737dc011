import { getLoaderRoleName, type RedshiftSettings } from '../../../config/aws.ts';
import { loadConfig } from '../../../config/load.ts';
import type { Config } from '../../../config/schema.ts';
import { UsageError } from '../../../core/errors.ts';
import { loadWarehouseSchema } from '../../../pipeline/catalog.ts';
import { buildGrantsScript } from '../../../warehouses/redshift/grants.ts';
import { type CommonOptions, openDeployment } from '../options.ts';
import { printOutput } from '../stdio.ts';

function getDatabaseUser({ dbUser, secret }: RedshiftSettings, stackName: string): string {
  if (secret) return `<the username in ${secret}>`;
  return dbUser ?? `IAMR:${getLoaderRoleName(stackName)}`;
}

/** Reads only the config, because an administrator runs the grants before the first deployment. */
function buildGrantsOutput({ aws: { redshift, stackName } }: Config): string {
  if (redshift === 'none') return '-- Nothing to grant: the config has `redshift: none`.\n';
  const { database, schema, copyRoleArn } = redshift;
  if (!database) return '-- Nothing to grant: `aws.redshift` names no existing workgroup or cluster.\n';
  return buildGrantsScript({ database, schema, copyRoleArn, users: [getDatabaseUser(redshift, stackName)] });
}

export async function runCommand(options: CommonOptions & { grants?: boolean }): Promise<void> {
  if (options.grants) return printOutput([buildGrantsOutput(loadConfig(options.config))]);
  const deployment = await openDeployment(options);
  const { warehouse } = deployment;
  if (!warehouse) {
    throw new UsageError(
      'This stack has no warehouse: its config has `redshift: none`.',
      'Omit --aws to print the schema for DuckDB.',
    );
  }
  const schema = await loadWarehouseSchema(deployment, warehouse.dialect);
  return printOutput([warehouse.buildSchemaScript(schema)]);
}
