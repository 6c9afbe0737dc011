import { CfnOutput, Stack } from 'aws-cdk-lib';
import type { IManagedPolicy } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { parseConfig } from '../config/parse.ts';
import type { Config, ConfigInput } from '../config/schema.ts';
import { computeConfigHash } from '../config/deployed-config.ts';
import { UsageError } from '../core/errors.ts';
import type { StackOutputs } from '../runtimes/aws/names.ts';
import { selectWarehouse } from '../warehouses/registry.ts';
import { Alerts } from './alerts.ts';
import { Archive } from './archive.ts';
import { createDashboard } from './dashboard.ts';
import type { Destination } from './destination.ts';
import { ExtractStage } from './extract-stage.ts';
import { grantActions, collectSecretArns } from './grants.ts';
import { LoadStage } from './load-stage.ts';
import { createOperatorPolicy } from './operator.ts';
import { createWorkQueue } from './queues.ts';
import { Redshift } from './redshift.ts';
import { RunStage } from './run-stage.ts';

export interface SearchlodeProps {
  /** The content of `searchlode.yaml`, as an object literal or from `loadConfig`. */
  config: ConfigInput;
}

/** For a loader that only sends to webhooks. */
const NO_DESTINATION: Destination = { outputs: {}, authenticatesAsRole: false, grantAccess: () => undefined };

function createDestination(scope: Construct, config: Config, archive: Archive): Destination | undefined {
  const warehouse = selectWarehouse(config);
  if (warehouse) {
    const secretRefs = Object.entries(warehouse.secretRefs).map(([key, ref]) => ({
      path: `${warehouse.name}.${key}`,
      ref,
    }));
    const secretArns = collectSecretArns(scope, secretRefs);
    return {
      outputs: {},
      authenticatesAsRole: false,
      grantAccess: (grantee) => grantActions(grantee, ['secretsmanager:GetSecretValue'], secretArns),
    };
  }
  const { redshift } = config.aws;
  return redshift === 'none' ? undefined : new Redshift(scope, 'Redshift', redshift, archive);
}

/** The complete pipeline. A stack can contain only one, because alarms and metrics are named after the stack. */
export class Searchlode extends Construct {
  /** Stores the archive, the completions and the exports. */
  readonly bucket: IBucket;
  /** Invoke it with `{ accountId?, site?, report?, from?, to?, force? }` to start a run. It returns `{ runId }`. */
  readonly orchestrator: IFunction;
  readonly worker: IFunction;
  /** Undefined if the stack has neither a warehouse nor a webhook. */
  readonly loader: IFunction | undefined;
  /** Receives one message for each account of each run. */
  readonly completedQueue: IQueue;
  readonly alertsTopic: ITopic;
  /** Allows every call that `searchlode --aws` makes. */
  readonly operatorPolicy: IManagedPolicy;

  constructor(scope: Construct, id: string, props: SearchlodeProps) {
    super(scope, id);
    const stack = Stack.of(this);
    const pipelines = stack.node
      .findAll()
      .filter((construct) => construct instanceof Searchlode && Stack.of(construct) === stack);
    if (pipelines.length > 1) {
      throw new UsageError(
        `The stack ${stack.node.id} already contains a Searchlode construct.`,
        'Create a separate stack for each Searchlode construct.',
      );
    }
    const config = parseConfig(props.config);
    const archive = new Archive(this, 'Archive', config.aws.bucket);
    const alerts = new Alerts(this, 'Alerts', config.aws.alerts);
    const destination = createDestination(this, config, archive);
    const runs = createWorkQueue(this, 'Runs', 'orchestrator');
    const hasWebhooks = Boolean(config.notifications?.length);
    const loaderQueue = destination || hasWebhooks ? createWorkQueue(this, 'Deliveries', 'loader') : undefined;
    const deliveries = destination && loaderQueue;
    const notifications = hasWebhooks ? loaderQueue : undefined;
    const commonOutputs = { ArchiveBucket: archive.bucket.bucketName, RunsQueueUrl: runs.queue.queueUrl };
    const environment = {
      ...commonOutputs,
      StackName: stack.stackName,
      DeliveriesQueueUrl: deliveries?.queue.queueUrl,
      NotificationsQueueUrl: notifications?.queue.queueUrl,
    };
    const stageProps = { config, environment, archive, alerts, runs, deliveries, notifications };

    const { worker } = new ExtractStage(this, 'Extract', stageProps);
    const runStage = new RunStage(this, 'Run', { ...stageProps, worker: worker.lambda });
    const { orchestrator, completedQueue } = runStage;
    const loadStage =
      loaderQueue &&
      new LoadStage(this, 'Load', {
        ...stageProps,
        deliveries: loaderQueue,
        destination: destination ?? NO_DESTINATION,
      });
    const functions = [orchestrator, worker];
    if (loadStage) functions.push(loadStage.loader);

    this.bucket = archive.bucket;
    this.orchestrator = orchestrator.lambda;
    this.worker = worker.lambda;
    this.loader = loadStage?.loader.lambda;
    this.completedQueue = completedQueue;
    this.alertsTopic = alerts.topic;
    this.operatorPolicy = createOperatorPolicy(this, stageProps, this.orchestrator, loadStage);

    const outputs: StackOutputs = {
      ...commonOutputs,
      ...loadStage?.outputs,
      OrchestratorFunction: this.orchestrator.functionName,
      CompletedQueueUrl: completedQueue.queueUrl,
      AlertsTopicArn: alerts.topic.topicArn,
      OperatorPolicyArn: this.operatorPolicy.managedPolicyArn,
      Dashboard: config.aws.dashboard ? createDashboard(this, alerts, functions).dashboardName : undefined,
      ConfigHash: computeConfigHash(config),
    };
    for (const [key, value] of Object.entries(outputs)) {
      if (value) new CfnOutput(this, `${key}Output`, { key, value });
    }
    runStage.createScheduleLast(this);
  }
}
