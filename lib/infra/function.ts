import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DockerImage, Duration, RemovalPolicy } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, Function, LoggingFormat, RecursiveLoop, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Config } from '../config/schema.ts';
import { serializeDeployedConfig } from '../config/deployed-config.ts';
import { computeShortHash } from '../core/archive.ts';
import {
  CONFIG_FILE_NAME,
  type PipelineRole,
  TIMEOUT_SECONDS,
  ENVIRONMENT_VARIABLES,
  type StackOutputs,
} from '../runtimes/aws/names.ts';
import { acknowledgeRule } from './nag.ts';

/** Packages the prebuilt bundle with the config file, because a config can exceed the 4 KB limit of an environment. */
function createFunctionCode(pipelineRole: PipelineRole, config: Config): Code {
  // This module is two levels below the package root, both in lib/ and in dist/.
  const bundleDirectory = fileURLToPath(new URL(`../../dist/lambdas/${pipelineRole}`, import.meta.url));
  const bundlePath = join(bundleDirectory, 'index.mjs');
  const configJson = serializeDeployedConfig(config);
  const tryBundle = (outputDirectory: string) => {
    copyFileSync(bundlePath, join(outputDirectory, 'index.mjs'));
    writeFileSync(join(outputDirectory, CONFIG_FILE_NAME), configJson);
    return true;
  };
  return Code.fromAsset(bundleDirectory, {
    assetHash: computeShortHash(readFileSync(bundlePath, 'utf8') + configJson),
    // CDK requires `image`, but does not use it when `tryBundle` returns true.
    bundling: { local: { tryBundle }, image: DockerImage.fromRegistry('scratch') },
  });
}

export const createLogGroup = (scope: Construct, id: string): LogGroup =>
  new LogGroup(scope, id, { retention: RetentionDays.ONE_MONTH, removalPolicy: RemovalPolicy.DESTROY });

interface PipelineFunctionProps {
  pipelineRole: PipelineRole;
  config: Config;
  environment: StackOutputs;
  /** A fixed name for the IAM role. By default CloudFormation generates one. */
  roleName?: string;
}

/** A Lambda function whose IAM role initially allows only writing to its own log group. */
export class PipelineFunction extends Construct {
  readonly lambda: Function;
  readonly role: Role;
  readonly logGroup: LogGroup;

  constructor(scope: Construct, id: string, { pipelineRole, config, environment, roleName }: PipelineFunctionProps) {
    super(scope, id);
    this.role = new Role(this, 'Role', { roleName, assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    this.logGroup = createLogGroup(this, 'Logs');
    this.logGroup.grantWrite(this.role);
    this.lambda = new Function(this, 'Default', {
      description: `searchlode's ${pipelineRole}`,
      code: createFunctionCode(pipelineRole, config),
      handler: 'index.handler',
      runtime: Runtime.NODEJS_26_X,
      architecture: Architecture.ARM_64,
      memorySize: config.aws.memoryMb,
      timeout: Duration.seconds(TIMEOUT_SECONDS[pipelineRole]),
      role: this.role,
      logGroup: this.logGroup,
      loggingFormat: LoggingFormat.JSON,
      // A long run re-invokes the orchestrator through its queue. Lambda's loop detection would stop that chain,
      // and the functions that it invokes, after 16 invocations.
      recursiveLoop: RecursiveLoop.ALLOW,
    });
    for (const [name, variable] of Object.entries(ENVIRONMENT_VARIABLES)) {
      const value = environment[name as keyof typeof ENVIRONMENT_VARIABLES];
      if (value) this.lambda.addEnvironment(variable, value);
    }
    acknowledgeRule(
      this.role,
      'IAM5',
      'Wildcards match keys under a prefix, or serve actions without resource-level permissions.',
    );
    acknowledgeRule(this.lambda, 'L1', 'The bundles are built for, and tested on, this runtime.');
  }
}
