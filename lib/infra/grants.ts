import { ArnFormat, Stack } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { findSecretRefs } from '../config/deployed-config.ts';
import type { Config } from '../config/schema.ts';
import { UsageError } from '../core/errors.ts';
import type { SecretRef } from '../core/ports.ts';

/** IAM limits a managed policy to 6,144 characters, which fits about this many ARNs and the other statements. */
const MAX_SECRET_ARNS = 30;

interface LocatedSecretRef {
  /** The config path, for error messages. */
  path: string;
  ref: SecretRef;
}

/** Grants exactly `actions`. CDK's own `grant` methods use wildcards that cover whole families of actions. */
export function grantActions(grantee: IGrantable, actions: string[], resourceArns: string[]): void {
  if (resourceArns.length > 0) Grant.addToPrincipal({ grantee, actions, resourceArns });
}

export const buildArn = (scope: Construct, service: string, resource: string, resourceName: string): string =>
  Stack.of(scope).formatArn({ service, resource, resourceName, arnFormat: ArnFormat.COLON_RESOURCE_NAME });

/** Secrets Manager appends six random characters to each ARN. `secretId` is a name, or an ARN with or without them. */
export function buildSecretArns(scope: Construct, secretId: string): string[] {
  if (secretId.startsWith('arn:')) return [secretId, `${secretId}-??????`];
  return [buildArn(scope, 'secretsmanager', 'secret', `${secretId}-??????`)];
}

function requireSecretId({ path, ref }: LocatedSecretRef): string {
  if (ref.secret) return ref.secret;
  throw new UsageError(
    `${path} has a \`file\` but no \`secret\`, and Lambda cannot read local files.`,
    'Add `secret: searchlode/NAME` next to `file`, and create that secret. For Google, run `searchlode auth --aws`.',
  );
}

const toPrefixWildcard = (secretId: string): string => secretId.replace(/\/[^/]+$/, '/*');

/** Returns exact ARNs or, if they exceed MAX_SECRET_ARNS, one wildcard for each name prefix. */
export function collectSecretArns(scope: Construct, refs: LocatedSecretRef[]): string[] {
  const secretIds = refs.map(requireSecretId);
  for (const patterns of [secretIds, secretIds.map(toPrefixWildcard)]) {
    const arns = new Set(patterns.flatMap((pattern) => buildSecretArns(scope, pattern)));
    if (arns.size <= MAX_SECRET_ARNS) return [...arns];
  }
  throw new UsageError(
    `The config names ${new Set(secretIds).size} secrets, more than one IAM policy can list.`,
    'Give the secret names a common prefix, such as searchlode/NAME.',
  );
}

export const buildAccountSecretArns = (scope: Construct, config: Config): string[] =>
  collectSecretArns(scope, findSecretRefs(config.accounts, 'accounts'));
