import { Duration, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, type IGrantable, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { CfnFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Construct } from 'constructs';
import { type AwsSettings, getLoaderRoleName } from '../config/aws.ts';
import { findSecretRefs } from '../config/deployed-config.ts';
import {
  ACCOUNT_ALERTS_PREFIX,
  ARCHIVE_PREFIX,
  CATALOG_KEY,
  CHANNEL_STATES_PREFIX,
  EXPORTS_PREFIX,
  FAILED_RUNS_PREFIX,
  LOADS_PREFIX,
  PURGED_PREFIX,
  WAREHOUSE_POSITION_KEY,
} from '../storage/keys.ts';
import type { StackOutputs } from '../runtimes/aws/names.ts';
import type { Destination } from './destination.ts';
import { PipelineFunction } from './function.ts';
import { collectSecretArns, grantActions } from './grants.ts';
import type { WorkQueue } from './queues.ts';
import type { StageProps } from './stage.ts';

interface LoadStageProps extends StageProps {
  deliveries: WorkQueue;
  destination: Destination;
}

const NETWORK_INTERFACE_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** The loader, which copies deliveries from the archive into the warehouse, and sends to the webhooks. */
export class LoadStage extends Construct {
  readonly loader: PipelineFunction;
  /** The stack outputs with which the command line connects to the warehouse. */
  readonly outputs: StackOutputs;
  readonly #destination: Destination;

  constructor(scope: Construct, id: string, props: LoadStageProps) {
    super(scope, id);
    const { config, archive, alerts, runs, deliveries, destination } = props;
    this.#destination = destination;
    this.loader = new PipelineFunction(this, 'Loader', {
      pipelineRole: 'loader',
      config,
      environment: { ...props.environment, ...destination.outputs },
      roleName: destination.authenticatesAsRole ? getLoaderRoleName(Stack.of(this).stackName) : undefined,
    });
    const { lambda, role } = this.loader;
    lambda.addEventSource(
      new SqsEventSource(deliveries.queue, {
        batchSize: 1000,
        maxBatchingWindow: Duration.seconds(20),
        // The minimum that Lambda accepts. The warehouse's lock serializes two concurrent loaders.
        maxConcurrency: 2,
        reportBatchItemFailures: true,
      }),
    );
    archive.grantAccess(role, {
      get: [ARCHIVE_PREFIX, PURGED_PREFIX, CATALOG_KEY, LOADS_PREFIX, WAREHOUSE_POSITION_KEY],
      put: [LOADS_PREFIX, EXPORTS_PREFIX, WAREHOUSE_POSITION_KEY],
      delete: [LOADS_PREFIX],
    });
    grantActions(role, ['sqs:SendMessage'], [runs.queue.queueArn, deliveries.queue.queueArn]);
    archive.grantAccess(role, {
      get: [ACCOUNT_ALERTS_PREFIX, FAILED_RUNS_PREFIX, CHANNEL_STATES_PREFIX],
      put: [ACCOUNT_ALERTS_PREFIX, CHANNEL_STATES_PREFIX],
    });
    const webhookSecretArns = collectSecretArns(this, findSecretRefs(config.notifications, 'notifications'));
    grantActions(role, ['secretsmanager:GetSecretValue'], webhookSecretArns);
    destination.grantAccess(role);
    if (config.aws.vpc) this.#attachToVpc(config.aws.vpc);

    this.outputs = { ...destination.outputs };
    if (destination.authenticatesAsRole) {
      this.outputs.LoaderRoleArn = role.roleArn;
      const principals = [new AccountRootPrincipal()];
      role.assumeRolePolicy?.addStatements(new PolicyStatement({ principals, actions: ['sts:AssumeRole'] }));
    }

    alerts.addCountAlarm(this, {
      name: 'deliveries-parked',
      description: 'The warehouse rejected archived deliveries, which are now quarantined.',
      metricName: 'ParkedDeliveries',
    });
    alerts.addCountAlarm(this, {
      name: 'warehouse-unavailable',
      description: 'Loads fail repeatedly, so the warehouse lags behind the archive.',
      metricName: 'WarehouseErrors',
      // A single error is often a maintenance window that ends before the retry.
      threshold: 2,
    });
    alerts.addAlarm(this, {
      name: 'loader-crashing',
      description: 'The loader fails repeatedly, so the warehouse lags behind the archive.',
      metric: deliveries.deadLetterQueue.metricApproximateNumberOfMessagesVisible(),
    });
  }

  /** The operator connects as the loader's database user, since another user would own and see different tables. */
  grantWarehouseAccess(operator: IGrantable): void {
    if (this.#destination.authenticatesAsRole) grantActions(operator, ['sts:AssumeRole'], [this.loader.role.roleArn]);
    else this.#destination.grantAccess(operator);
  }

  /** Uses the ids directly, because a VPC lookup would require AWS credentials at synthesis. */
  #attachToVpc(vpc: NonNullable<AwsSettings['vpc']>): void {
    const cfnFunction = this.loader.lambda.node.defaultChild as CfnFunction;
    cfnFunction.vpcConfig = vpc;
    grantActions(this.loader.role, NETWORK_INTERFACE_ACTIONS, ['*']);
  }
}
