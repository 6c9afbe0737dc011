// The IAM checks that the Redshift Data API makes before it runs a statement.
import { buildArn, buildSecretArn, buildWorkgroupArn } from '../../e2e/aws/harness/template.ts';
import type { Authorize } from './iam.ts';
import type { FakeSecretsManager } from './secrets-manager.ts';
import { AwsError, getOperationName, type HttpRequest } from './protocol.ts';

export async function authorizeStatement(request: HttpRequest, authorize: Authorize, secrets: FakeSecretsManager) {
  const action = `redshift-data:${getOperationName(request)}`;
  if (!action.endsWith('ExecuteStatement')) return authorize(action, '*');

  const { WorkgroupName, ClusterIdentifier, Database, DbUser, SecretArn } = JSON.parse(request.body.toString());
  const targetArn = WorkgroupName
    ? buildWorkgroupArn(WorkgroupName)
    : buildArn('redshift', `cluster:${ClusterIdentifier}`);
  const databaseArn = buildArn('redshift', `dbname:${ClusterIdentifier}/${Database}`);
  await authorize(action, targetArn);
  if (SecretArn) {
    const secretName = secrets.resolveName(SecretArn);
    await authorize('secretsmanager:GetSecretValue', buildSecretArn(secretName));
    if (!secrets.has(secretName))
      throw new AwsError('ValidationException', "Secrets Manager can't find the specified secret.");
  } else if (WorkgroupName) {
    await authorize('redshift-serverless:GetCredentials', targetArn);
  } else if (DbUser) {
    await authorize('redshift:GetClusterCredentials', databaseArn);
    await authorize('redshift:GetClusterCredentials', buildArn('redshift', `dbuser:${ClusterIdentifier}/${DbUser}`));
  } else {
    await authorize('redshift:GetClusterCredentialsWithIAM', databaseArn);
  }
}
