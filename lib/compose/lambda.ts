import { readFileSync } from 'node:fs';
import { Logger } from '@aws-lambda-powertools/logger';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { Config } from '../config/schema.ts';
import { systemClock } from '../core/clock.ts';
import type { LoadMessage } from '../core/run.ts';
import { buildClientConfig } from '../runtimes/aws/clients.ts';
import { CONFIG_FILE_NAME, type PipelineRole, parseStackEnvironment } from '../runtimes/aws/names.ts';
import { createSqsQueue } from '../runtimes/aws/queue.ts';
import { S3Store } from '../runtimes/aws/store.ts';
import { createConnectors } from './sources.ts';

/** Creates the dependencies that the three functions share. The config is next to `bundleUrl`, and was validated at synthesis. */
export function createLambdaBase(role: PipelineRole, bundleUrl: string, env: NodeJS.ProcessEnv) {
  const config = JSON.parse(readFileSync(new URL(CONFIG_FILE_NAME, bundleUrl), 'utf8')) as Config;
  const stackOutputs = parseStackEnvironment(env);
  const sqs = new SQSClient(buildClientConfig());
  const { ArchiveBucket, DeliveriesQueueUrl } = stackOutputs;
  return {
    config,
    stackOutputs,
    sqs,
    logger: new Logger({ serviceName: role }),
    ports: {
      sources: createConnectors(config),
      store: new S3Store(new S3Client(buildClientConfig()), ArchiveBucket!),
      clock: systemClock,
      deliveries: DeliveriesQueueUrl ? createSqsQueue<LoadMessage>(sqs, DeliveriesQueueUrl) : undefined,
    },
  };
}

export type LambdaBase = ReturnType<typeof createLambdaBase>;
