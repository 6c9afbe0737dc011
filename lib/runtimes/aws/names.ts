// Names and limits that the stack, its functions and the command line share.

/** The environment variable that passes each value to the functions. None of the values is a secret. */
export const ENVIRONMENT_VARIABLES = {
  StackName: 'SEARCHLODE_STACK',
  ArchiveBucket: 'SEARCHLODE_BUCKET',
  RunsQueueUrl: 'SEARCHLODE_RUNS_QUEUE',
  DeliveriesQueueUrl: 'SEARCHLODE_DELIVERIES_QUEUE',
  CompletedQueueUrl: 'SEARCHLODE_COMPLETED_QUEUE',
  NotificationsQueueUrl: 'SEARCHLODE_NOTIFICATIONS_QUEUE',
  AlertsTopicArn: 'SEARCHLODE_ALERTS_TOPIC',
  WorkerFunction: 'SEARCHLODE_WORKER',
  RedshiftWorkgroup: 'SEARCHLODE_REDSHIFT_WORKGROUP',
  RedshiftCluster: 'SEARCHLODE_REDSHIFT_CLUSTER',
  RedshiftDatabase: 'SEARCHLODE_REDSHIFT_DATABASE',
  RedshiftUser: 'SEARCHLODE_REDSHIFT_USER',
  RedshiftSecretArn: 'SEARCHLODE_REDSHIFT_SECRET_ARN',
  CopyRoleArn: 'SEARCHLODE_COPY_ROLE_ARN',
} as const;

type StackOutputName =
  | keyof typeof ENVIRONMENT_VARIABLES
  | 'OrchestratorFunction'
  | 'RedshiftEndpoint'
  | 'LoaderRoleArn'
  | 'OperatorPolicyArn'
  | 'Dashboard'
  | 'ConfigHash';

/** The command line reads these from the CloudFormation outputs, and the functions from their environment. */
export type StackOutputs = Partial<Record<StackOutputName, string>>;

export const parseStackEnvironment = (env: NodeJS.ProcessEnv): StackOutputs =>
  Object.fromEntries(Object.entries(ENVIRONMENT_VARIABLES).map(([name, variable]) => [name, env[variable]]));

export const TIMEOUT_SECONDS = { orchestrator: 900, worker: 300, loader: 900 };
export type PipelineRole = keyof typeof TIMEOUT_SECONDS;

/** The deployed config, in the directory of each function's bundle. */
export const CONFIG_FILE_NAME = 'config.json';

/** Lambda returns only an error's name and message to the caller, so the fix is appended to the message. */
export const FIX_SEPARATOR = '\nfix: ';

export const METRIC_NAMESPACE = 'Searchlode';

/** Every metric has one dimension, `service`, whose value is the stack name. */
export type MetricName =
  | 'SuccessfulRuns'
  | 'GoogleRequests'
  | 'RowsDelivered'
  | 'RowsLoaded'
  | 'Failures'
  | 'SignInFailures'
  | 'StalledProperties'
  | 'ExpiringDays'
  | 'ParkedDeliveries'
  | 'WarehouseErrors';
