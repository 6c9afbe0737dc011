import { RedshiftDataClient, type RedshiftDataClientConfig } from '@aws-sdk/client-redshift-data';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Config } from '../config/schema.ts';
import type { Warehouse, WarehouseDependencies } from '../core/warehouse.ts';
import { buildClientConfig } from '../runtimes/aws/clients.ts';
import type { StackOutputs } from '../runtimes/aws/names.ts';
import { SecretsManagerSecrets } from '../runtimes/aws/secrets.ts';
import { createRedshiftWarehouse } from '../warehouses/redshift/index.ts';
import { createWarehouse } from '../warehouses/registry.ts';

/** Creates the stack's warehouse, for both the loader and the command line. Returns undefined if it has none. */
export function createAwsWarehouse(
  config: Config,
  stackOutputs: StackOutputs,
  dependencies: WarehouseDependencies,
  clientConfig?: Pick<RedshiftDataClientConfig, 'region' | 'credentials'>,
): Warehouse | undefined {
  return createWarehouse(config, dependencies, () =>
    createStackRedshift(config, stackOutputs, dependencies, clientConfig),
  );
}

function createStackRedshift(
  config: Config,
  stackOutputs: StackOutputs,
  { store, clock }: WarehouseDependencies,
  clientConfig?: Pick<RedshiftDataClientConfig, 'region' | 'credentials'>,
): Warehouse | undefined {
  const { redshift } = config.aws;
  if (redshift === 'none' || !stackOutputs.CopyRoleArn) return undefined;
  const fullClientConfig = { ...buildClientConfig(), ...clientConfig };
  const secrets = new SecretsManagerSecrets(new SecretsManagerClient(fullClientConfig), clock);
  const secret = stackOutputs.RedshiftSecretArn;
  return createRedshiftWarehouse({
    client: new RedshiftDataClient(fullClientConfig),
    target: {
      workgroupName: stackOutputs.RedshiftWorkgroup,
      clusterIdentifier: stackOutputs.RedshiftCluster,
      database: stackOutputs.RedshiftDatabase!,
      dbUser: stackOutputs.RedshiftUser,
      secretArn: secret,
    },
    readSecretVersionId: secret ? () => secrets.readVersionId({ secret }) : undefined,
    schema: redshift.schema,
    grantSelectTo: redshift.grantSelectTo,
    copyRoleArn: stackOutputs.CopyRoleArn,
    // The bucket identifies the owner: it survives a redeployment, whereas stack names are not globally unique.
    owner: `s3://${stackOutputs.ArchiveBucket}`,
    store,
    clock,
  });
}
