import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Config } from '../config/schema.ts';
import { systemClock } from '../core/clock.ts';
import { withErrorMapping, resolveRegion } from '../runtimes/aws/operator-access.ts';
import { buildClientConfig } from '../runtimes/aws/clients.ts';
import { SecretsManagerSecrets } from '../runtimes/aws/secrets.ts';

/** Creates the command line's Secrets Manager client. It needs no stack, so credentials can be saved before the first deployment. */
export async function createAwsSecrets(config: Config): Promise<SecretsManagerSecrets> {
  const region = await resolveRegion(config.aws.region);
  return new SecretsManagerSecrets(
    withErrorMapping(new SecretsManagerClient({ ...buildClientConfig(), region })),
    systemClock,
  );
}
