import { randomUUID } from 'node:crypto';
import { buildSecretArn } from '../../e2e/aws/harness/template.ts';
import type { Authorize } from './iam.ts';
import { AwsError, buildJsonResponse, getOperationName, type HttpRequest } from './protocol.ts';

/** Maps secret names to values. */
export class FakeSecretsManager extends Map<string, string> {
  readonly #versionIds = new Map<string, string>();

  override set(name: string, value: string) {
    this.#versionIds.set(name, randomUUID());
    return super.set(name, value);
  }

  /** `secretId` is a name, a complete ARN or an ARN without its six-character suffix. */
  resolveName(secretId: string) {
    return (
      [...this.keys()].find((name) => secretId === buildSecretArn(name)) ?? secretId.replace(/^arn:.*?:secret:/, '')
    );
  }

  async handleRequest(request: HttpRequest, authorize: Authorize) {
    const operation = getOperationName(request);
    const { SecretId, Name, SecretString } = JSON.parse(request.body.toString());
    const name = this.resolveName(SecretId ?? Name);
    await authorize(`secretsmanager:${operation}`, buildSecretArn(name));
    if (operation === 'CreateSecret') {
      if (this.has(name)) throw new AwsError('ResourceExistsException', `The secret ${name} already exists.`);
    } else if (!this.has(name))
      throw new AwsError('ResourceNotFoundException', "Secrets Manager can't find the specified secret.");
    const identity = { ARN: buildSecretArn(name), Name: name };
    if (operation === 'GetSecretValue')
      return buildJsonResponse({ ...identity, SecretString: this.get(name), VersionId: this.#versionIds.get(name) });
    if (Buffer.byteLength(SecretString) > 65_536)
      throw new AwsError('ValidationException', 'SecretString is limited to 65536 bytes.');
    this.set(name, SecretString);
    return buildJsonResponse(identity);
  }
}
