import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { WorkerPorts } from '../pipeline/ports.ts';
import { buildClientConfig } from '../runtimes/aws/clients.ts';
import { SecretsManagerSecrets } from '../runtimes/aws/secrets.ts';
import { createProviderFetch } from '../sources/endpoints.ts';
import type { LambdaBase } from './lambda.ts';

export const createWorkerPorts = ({ ports }: LambdaBase, env: NodeJS.ProcessEnv): WorkerPorts => ({
  ...ports,
  secrets: new SecretsManagerSecrets(new SecretsManagerClient(buildClientConfig()), ports.clock),
  fetch: createProviderFetch(env),
});
