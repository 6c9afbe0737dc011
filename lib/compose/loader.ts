import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { HOUR } from '../core/dates.ts';
import type { Secrets } from '../core/ports.ts';
import type { NotificationMessage } from '../core/run.ts';
import { runExports } from '../operations/exports.ts';
import { checkAlerts } from '../operations/notifications/check-alerts.ts';
import { CHANNEL_LEASE_MS, sendNotifications } from '../operations/notifications/send.ts';
import { createWebhookChannels } from '../operations/notifications/webhook.ts';
import type { LoaderPorts } from '../pipeline/ports.ts';
import { buildClientConfig } from '../runtimes/aws/clients.ts';
import { createSqsQueue } from '../runtimes/aws/queue.ts';
import { SecretsManagerSecrets } from '../runtimes/aws/secrets.ts';
import { createTelemetryEmitter } from '../runtimes/aws/telemetry.ts';
import { createAwsWarehouse } from './aws-warehouse.ts';
import type { LambdaBase } from './lambda.ts';
import { renderReport } from './report-renderer.ts';

export function createLoaderPorts({
  config,
  stackOutputs,
  sqs,
  logger,
  ports,
}: LambdaBase): LoaderPorts & { secrets: Secrets } {
  const secrets = new SecretsManagerSecrets(new SecretsManagerClient(buildClientConfig()), ports.clock);
  // Without a warehouse, the loader receives only notification messages, which use neither it nor `deliveries`.
  const warehouse = createAwsWarehouse(config, stackOutputs, { ...ports, secrets })!;
  return {
    ...ports,
    secrets,
    warehouse,
    deliveries: ports.deliveries!,
    runs: createSqsQueue(sqs, stackOutputs.RunsQueueUrl!),
    emit: createTelemetryEmitter(logger, stackOutputs.StackName!),
    bufferWindowMs: HOUR,
    checkAlerts: (check) => checkAlerts(config, check),
    runExports: (...args) => runExports({ ...ports, config, warehouse, renderReport }, ...args),
  };
}

/** If a concurrent loader is sending to a webhook, the message is enqueued again for when its lease has expired. */
export async function handleNotificationMessage(
  { config, stackOutputs, sqs }: LambdaBase,
  ports: ReturnType<typeof createLoaderPorts>,
): Promise<void> {
  const accountIds = config.accounts.map(({ id }) => id);
  const { hasConflict } = await sendNotifications(
    { ...ports, accountIds },
    createWebhookChannels(config, ports.secrets),
  );
  if (!hasConflict) return;
  const queue = createSqsQueue<NotificationMessage>(sqs, stackOutputs.NotificationsQueueUrl!);
  await queue.send({ kind: 'notification' }, CHANNEL_LEASE_MS);
}
