import { Construct } from 'constructs';
import { ARCHIVE_PREFIX, PURGED_PREFIX, WITHHELD_PREFIX } from '../storage/keys.ts';
import { PipelineFunction } from './function.ts';
import { buildAccountSecretArns, grantActions } from './grants.ts';
import type { StageProps } from './stage.ts';

/** The worker, which extracts source data into the archive. It is the only function that can read source credentials. */
export class ExtractStage extends Construct {
  readonly worker: PipelineFunction;

  constructor(scope: Construct, id: string, { config, environment, archive, alerts, deliveries }: StageProps) {
    super(scope, id);
    this.worker = new PipelineFunction(this, 'Worker', { pipelineRole: 'worker', config, environment });
    const { role } = this.worker;
    archive.grantAccess(role, { get: [PURGED_PREFIX], put: [ARCHIVE_PREFIX, WITHHELD_PREFIX] });
    grantActions(role, ['secretsmanager:GetSecretValue'], buildAccountSecretArns(this, config));
    if (deliveries) grantActions(role, ['sqs:SendMessage'], [deliveries.queue.queueArn]);

    alerts.addCountAlarm(this, {
      name: 'failed-tasks',
      description: 'A run failed to extract or load some data.',
      metricName: 'Failures',
    });
    alerts.addCountAlarm(this, {
      name: 'sign-in-revoked',
      description: 'A Google login fails to authenticate, so its accounts receive no data.',
      metricName: 'SignInFailures',
    });
    alerts.addCountAlarm(this, {
      name: 'data-stopped',
      description: 'Google has stopped adding days to a property.',
      metricName: 'StalledProperties',
    });
    alerts.addCountAlarm(this, {
      name: 'days-expiring',
      description: "Days that are missing from the archive reach Google's retention limit within two weeks.",
      metricName: 'ExpiringDays',
    });
  }
}
