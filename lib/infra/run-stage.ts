import { CfnResource, Stack } from 'aws-cdk-lib';
import { ComparisonOperator, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { AwsSettings } from '../config/aws.ts';
import {
  ARCHIVE_PREFIX,
  CATALOG_KEY,
  CHANNEL_STATES_PREFIX,
  COMPLETIONS_PREFIX,
  DISCOVERY_RESULTS_PREFIX,
  EXPORTS_PREFIX,
  FAILED_RUNS_PREFIX,
  LOADS_PREFIX,
  PROPERTY_INDEX_PREFIX,
  PURGED_PREFIX,
  RUN_REQUESTS_PREFIX,
  RUN_STATE_KEY,
} from '../storage/keys.ts';
import { DAILY_RUN_WINDOW_HOURS } from './alerts.ts';
import { PipelineFunction } from './function.ts';
import { grantActions } from './grants.ts';
import { acknowledgeRule } from './nag.ts';
import { createQueue } from './queues.ts';
import type { StageProps } from './stage.ts';

const TEMPORARY_KEYS = [
  RUN_REQUESTS_PREFIX,
  LOADS_PREFIX,
  PROPERTY_INDEX_PREFIX,
  COMPLETIONS_PREFIX,
  FAILED_RUNS_PREFIX,
];
/** The orchestrator deletes the exports of an account that has lost a property. */
const DELETABLE_KEYS = [...TEMPORARY_KEYS, EXPORTS_PREFIX];
const WRITABLE_KEYS = [
  ...TEMPORARY_KEYS,
  ARCHIVE_PREFIX,
  PURGED_PREFIX,
  DISCOVERY_RESULTS_PREFIX,
  RUN_STATE_KEY,
  CATALOG_KEY,
  CHANNEL_STATES_PREFIX,
];

/** The orchestrator, the schedule that invokes it and the queue to which it publishes completions. */
export class RunStage extends Construct {
  readonly orchestrator: PipelineFunction;
  readonly completedQueue: IQueue;
  #schedule: { resource: CfnSchedule; role: Role } | undefined;

  constructor(scope: Construct, id: string, props: StageProps & { worker: IFunction }) {
    super(scope, id);
    const { config, archive, alerts, runs, deliveries, notifications, worker } = props;
    this.completedQueue = createQueue(this, 'Completed');
    acknowledgeRule(
      this.completedQueue,
      'SQS3',
      'The user owns the consumers, and each completion is also stored in the bucket.',
    );

    const environment = {
      ...props.environment,
      CompletedQueueUrl: this.completedQueue.queueUrl,
      AlertsTopicArn: alerts.topic.topicArn,
      WorkerFunction: worker.functionName,
    };
    this.orchestrator = new PipelineFunction(this, 'Orchestrator', {
      pipelineRole: 'orchestrator',
      config,
      environment,
    });
    const { lambda, role } = this.orchestrator;
    lambda.addEventSource(new SqsEventSource(runs.queue, { batchSize: 10, maxConcurrency: 2 }));
    archive.grantAccess(role, { get: [''], put: WRITABLE_KEYS, delete: DELETABLE_KEYS });
    grantActions(role, ['lambda:InvokeFunction'], [worker.functionArn]);
    grantActions(role, ['sns:Publish'], [alerts.topic.topicArn]);
    for (const queue of [runs.queue, this.completedQueue, (deliveries ?? notifications)?.queue]) {
      if (queue) grantActions(role, ['sqs:SendMessage'], [queue.queueArn]);
    }

    const isScheduled = config.aws.schedule !== 'none';
    if (isScheduled) this.#createSchedule(config.aws);

    const defaultStaleAfterHours = isScheduled ? DAILY_RUN_WINDOW_HOURS : undefined;
    const staleAfterHours = config.aws.alerts.staleAfterHours ?? defaultStaleAfterHours;
    if (staleAfterHours) {
      alerts.addAlarm(this, {
        name: 'no-successful-run',
        description: `No run has succeeded for ${staleAfterHours} hours.`,
        metric: alerts.createMetric('SuccessfulRuns'),
        comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
        evaluationPeriods: staleAfterHours,
        treatMissingData: TreatMissingData.BREACHING,
      });
    }
    alerts.addAlarm(this, {
      name: 'orchestrator-crashing',
      description: 'The orchestrator fails repeatedly, so runs do not finish.',
      metric: runs.deadLetterQueue.metricApproximateNumberOfMessagesVisible(),
    });
  }

  /**
   * Makes CloudFormation create the schedule after every other resource in `scope`. A rate() schedule fires on creation,
   * and a rollback cannot delete a bucket to which a run has written.
   */
  createScheduleLast(scope: Construct): void {
    if (!this.#schedule) return;
    const { resource: schedule, role } = this.#schedule;
    // The schedule's properties already refer to its role and its target.
    const excludedResources = [schedule, role.node.defaultChild, this.orchestrator.lambda.node.defaultChild];
    for (const construct of scope.node.findAll()) {
      if (CfnResource.isCfnResource(construct) && !excludedResources.includes(construct)) {
        schedule.addResourceDependency(construct);
      }
    }
  }

  #createSchedule({ schedule, timeZone }: AwsSettings): void {
    const role = new Role(this, 'ScheduleRole', {
      assumedBy: new ServicePrincipal('scheduler.amazonaws.com', {
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    });
    const { functionArn } = this.orchestrator.lambda;
    grantActions(role, ['lambda:InvokeFunction'], [functionArn]);
    const cfnSchedule = new CfnSchedule(this, 'Schedule', {
      description: 'Starts a searchlode run of every account.',
      scheduleExpression: schedule,
      // The config accepts `timeZone` in any letter case, so convert it to its IANA spelling.
      scheduleExpressionTimezone: new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone,
      flexibleTimeWindow: { mode: 'OFF' },
      target: { arn: functionArn, roleArn: role.roleArn, input: '{}' },
    });
    this.#schedule = { resource: cfnSchedule, role };
  }
}
