import { Duration, Stack } from 'aws-cdk-lib';
import { Alarm, type AlarmProps, Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Subscription, SubscriptionProtocol, Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import type { AwsSettings } from '../config/aws.ts';
import { computeShortHash } from '../core/archive.ts';
import { METRIC_NAMESPACE, type MetricName } from '../runtimes/aws/names.ts';

/** The interval of a daily schedule, plus a margin of two hours. */
export const DAILY_RUN_WINDOW_HOURS = 26;

interface AlarmIdentity {
  /** The alarm name without the stack name. It is also the construct id and the heading of the runbook entry. */
  name: string;
  /** The impact on the user's data. */
  description: string;
}

type AlarmOptions = AlarmIdentity & Pick<AlarmProps, 'metric'> & Partial<AlarmProps>;

interface CountAlarmOptions extends AlarmIdentity {
  metricName: MetricName;
  /** The hourly sum at which the alarm fires. The default is 1. */
  threshold?: number;
}

/** The alarms, and the SNS topic that they notify. */
export class Alerts extends Construct {
  readonly topic: Topic;
  readonly alarms: Alarm[] = [];
  readonly #runbookUrl: string;

  constructor(scope: Construct, id: string, { email, runbookUrl }: AwsSettings['alerts']) {
    super(scope, id);
    this.#runbookUrl = runbookUrl;
    // Unencrypted, because CloudWatch cannot publish with the AWS managed key.
    this.topic = new Topic(this, 'Topic', { enforceSSL: true });
    // `enforceSSL` replaces the default topic policy, which is the one that allows CloudWatch to publish.
    this.topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [this.topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    );
    for (const endpoint of new Set(email)) {
      new Subscription(this, computeShortHash(endpoint), {
        topic: this.topic,
        protocol: SubscriptionProtocol.EMAIL,
        endpoint,
      });
    }
  }

  createMetric(metricName: MetricName, period = Duration.hours(1)): Metric {
    const dimensionsMap = { service: Stack.of(this).stackName };
    return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, statistic: 'Sum', period });
  }

  /** The alarm stays active until a whole daily window has no breach, so that a persistent fault notifies once. */
  addCountAlarm(scope: Construct, { name, description, metricName, threshold = 1 }: CountAlarmOptions): void {
    this.addAlarm(scope, {
      name,
      description,
      metric: this.createMetric(metricName),
      threshold,
      evaluationPeriods: DAILY_RUN_WINDOW_HOURS,
      datapointsToAlarm: 1,
    });
  }

  addAlarm(scope: Construct, { name, description, ...alarmProps }: AlarmOptions): void {
    const alarm = new Alarm(scope, name, {
      alarmName: `${Stack.of(this).stackName}-${name}`,
      alarmDescription: `${description} See ${this.#runbookUrl}#${name}`,
      threshold: 1,
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      ...alarmProps,
    });
    alarm.addAlarmAction(new SnsAction(this.topic));
    this.alarms.push(alarm);
  }
}
