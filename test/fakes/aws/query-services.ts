// CloudFormation's DescribeStacks, STS's AssumeRole and SNS's Publish, which all use the AWS query protocol.
import type { SynthesizedStack } from '../../e2e/aws/harness/template.ts';
import { type Authorize, parseRoleName } from './iam.ts';
import { type PublishedMessage, publishMessage } from './sns.ts';
import { AwsError, type HttpRequest, buildXmlResponse } from './protocol.ts';

export async function handleQueryRequest(
  { body }: HttpRequest,
  authorize: Authorize,
  stack: SynthesizedStack,
  publishedMessages: PublishedMessage[] = [],
) {
  const parameters = Object.fromEntries(new URLSearchParams(body.toString()));
  const { Action, StackName, RoleArn } = parameters;
  const actionHandlers = {
    Publish: () => publishMessage(parameters, authorize, stack, publishedMessages),
    async DescribeStacks() {
      if (StackName !== stack.name) throw new AwsError('ValidationError', `Stack with id ${StackName} does not exist`);
      await authorize('cloudformation:DescribeStacks', stack.id);
      const outputs = Object.entries(stack.outputs).map(([key, value]) => ({ OutputKey: key, OutputValue: value }));
      return { Stacks: [{ StackId: stack.id, StackName, StackStatus: 'CREATE_COMPLETE', Outputs: outputs }] };
    },
    async AssumeRole() {
      await authorize('sts:AssumeRole', RoleArn!);
      const expiration = new Date(Date.now() + 3_600_000).toISOString();
      return {
        Credentials: {
          AccessKeyId: parseRoleName(RoleArn!),
          SecretAccessKey: 'test',
          SessionToken: 'test',
          Expiration: expiration,
        },
      };
    },
  };
  try {
    const result = await actionHandlers[Action!]();
    return buildXmlResponse(`${Action}Response`, { [`${Action}Result`]: result });
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    return buildXmlResponse(
      'ErrorResponse',
      { Error: { Code: error.name.replace('Exception', ''), Message: error.message } },
      error.status,
    );
  }
}
