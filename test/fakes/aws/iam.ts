// Evaluates each call against the policies that the template attaches to its caller.
import { runSimulation } from '@cloud-copilot/iam-simulate';
import { AWS_ACCOUNT_ID, buildArn, type SynthesizedStack } from '../../e2e/aws/harness/template.ts';
import { AwsError } from './protocol.ts';

/** The caller for the test's own calls, which are always allowed. */
export const ADMIN = 'admin';
/** A caller that has only the stack's operator policy. */
export const OPERATOR = 'operator';

/** Rejects with a 403 AwsError if the call is denied. */
export type Authorize = (action: string, resource: string, context?: Record<string, string>) => Promise<void>;

const DEFAULT_REQUEST_CONTEXT = {
  'aws:SecureTransport': 'true',
  'aws:PrincipalAccount': AWS_ACCOUNT_ID,
  'aws:ResourceAccount': AWS_ACCOUNT_ID,
  'aws:userid': 'caller',
  'redshift-data:statement-owner-iam-userid': 'caller',
};

/** A caller is identified by its role name, which is also its access key id. */
export const parseRoleName = (roleArn: string): string => roleArn.split('/').at(-1)!;

/** Appends the message of each denied call to `accessDenials`. */
export function createFakeIam(stack: SynthesizedStack, accessDenials: string[]) {
  const decisionCache = new Map<string, Promise<boolean>>();

  function getIdentityPolicies(caller: string) {
    const policies = [...stack.getResources('IAM::Policy'), ...stack.getResources('IAM::ManagedPolicy')];
    const attachedPolicies = policies.filter(
      ({ Ref, Roles }) => Roles?.includes(caller) || (caller === OPERATOR && Ref === stack.outputs.OperatorPolicyArn),
    );
    const inlinePolicies = stack.getResources('IAM::Role').find(({ Ref }) => Ref === caller)?.Policies ?? [];
    return [...attachedPolicies, ...inlinePolicies].map(({ PolicyDocument }, index) => ({
      name: String(index),
      policy: PolicyDocument,
    }));
  }

  function getResourcePolicy(resource: string) {
    const bucketPolicy = stack
      .getResources('S3::BucketPolicy')
      .find(({ Bucket }) => resource.split('/')[0] === `arn:aws:s3:::${Bucket}`);
    const queuePolicy = stack
      .getResources('SQS::QueuePolicy')
      .find(({ Queues }) => resource === buildArn('sqs', Queues[0].split('/').at(-1)));
    const role = stack.getResources('IAM::Role').find(({ Arn }) => Arn === resource);
    return bucketPolicy?.PolicyDocument ?? queuePolicy?.PolicyDocument ?? role?.AssumeRolePolicyDocument;
  }

  async function isAllowed(caller: string, action: string, resource: string, context: Record<string, string>) {
    const result = await runSimulation(
      {
        request: {
          principal: buildArn('iam', `role/${caller}`),
          action,
          resource: { resource, accountId: AWS_ACCOUNT_ID },
          contextVariables: { ...DEFAULT_REQUEST_CONTEXT, ...context },
        },
        identityPolicies: getIdentityPolicies(caller),
        resourcePolicy: getResourcePolicy(resource),
        serviceControlPolicies: [],
        resourceControlPolicies: [],
      },
      {},
    );
    if (result.resultType === 'error') {
      throw new Error(`Cannot evaluate ${action} on ${resource}: ${JSON.stringify(result.errors)}`);
    }
    return result.overallResult === 'Allowed';
  }

  function createAuthorizer(caller: string): Authorize {
    return async (action, resource, context = {}) => {
      if (caller === ADMIN) return;
      // No policy names a logical timestamp, so object keys that differ only in it share a cache entry.
      const cacheKey = JSON.stringify([caller, action, resource, context]).replaceAll(/\/\d{16}-[\da-f]{6}/g, '/');
      const decision = decisionCache.getOrInsertComputed(cacheKey, () => isAllowed(caller, action, resource, context));
      if (await decision) return;
      const message = `${caller} is not authorized to perform: ${action} on resource: ${resource}`;
      accessDenials.push(message);
      throw new AwsError('AccessDeniedException', message, 403);
    };
  }

  return { createAuthorizer };
}

export type FakeIam = ReturnType<typeof createFakeIam>;
