import { Stack } from 'aws-cdk-lib';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { grantActions, buildAccountSecretArns } from './grants.ts';
import type { LoadStage } from './load-stage.ts';
import { acknowledgeRule } from './nag.ts';
import type { StageProps } from './stage.ts';

/** Allows every call that `searchlode --aws` makes. The stack does not attach the policy to any principal. */
export function createOperatorPolicy(
  scope: Construct,
  { config, archive, runs }: StageProps,
  orchestrator: IFunction,
  loadStage: LoadStage | undefined,
): ManagedPolicy {
  // Changing the description replaces the policy, which users have attached to their roles.
  const policy = new ManagedPolicy(scope, 'Operator', { description: 'Lets a person run searchlode --aws.' });
  grantActions(policy, ['cloudformation:DescribeStacks'], [Stack.of(scope).stackId]);
  grantActions(policy, ['lambda:InvokeFunction'], [orchestrator.functionArn]);
  grantActions(policy, ['sqs:SendMessage'], [runs.queue.queueArn]);
  archive.grantAccess(policy, { get: [''], put: [''], delete: [''] });
  grantActions(
    policy,
    ['secretsmanager:GetSecretValue', 'secretsmanager:PutSecretValue', 'secretsmanager:CreateSecret'],
    buildAccountSecretArns(scope, config),
  );
  loadStage?.grantWarehouseAccess(policy);
  acknowledgeRule(policy, 'IAM5', 'Wildcards match object keys, or serve actions without resource-level permissions.');
  return policy;
}
