// Runs the synthesized template and its bundled handlers locally, against fakes of the AWS services.
import { mkdtempDisposableSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { S3Client } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { S3Store } from '../../../../lib/runtimes/aws/store.ts';
import { ADMIN, OPERATOR, parseRoleName } from '../../../fakes/aws/iam.ts';
import type { LambdaOptions } from '../../../fakes/aws/lambda.ts';
import { startFakeAccount } from './account.ts';
import { advanceUntil } from './advance.ts';
import { getVirtualTime, installVirtualDate } from './clock.ts';
import { REGION, type SynthesizedStack, synthesizeStack } from './template.ts';
import { SandboxThread } from './thread.ts';
import { computeUsage } from './usage.ts';

export { getVirtualTime };

const CLI_PATH = fileURLToPath(new URL('../../../../dist/searchlode.js', import.meta.url));

interface DeployOptions extends LambdaOptions {
  /** Modifies the resolved stack before its resources are created, to inject a fault. */
  modifyStack?(stack: SynthesizedStack): void;
}

/** `googleUrl` is the simulator's address. After this call, `Date` in this process follows the virtual clock. */
export async function startAwsHarness(googleUrl: string) {
  installVirtualDate();
  const account = await startFakeAccount({
    SEARCHLODE_GOOGLE_ENDPOINT: googleUrl,
    SEARCHLODE_BING_ENDPOINT: googleUrl,
  });
  const temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), 'searchlode-aws-'));
  const configPath = join(temporaryDirectory.path, 'searchlode.yaml');
  const commandThreads = new Set<SandboxThread>();
  const cliOutputs: string[] = [];
  const buildClientConfig = (caller: string) => ({
    endpoint: account.url,
    region: REGION,
    maxAttempts: 1,
    credentials: { accessKeyId: caller, secretAccessKey: 'test' },
  });
  const s3 = new S3Client(buildClientConfig(ADMIN));
  const sqs = new SQS(buildClientConfig(ADMIN));
  const getStack = () => account.deployment.stack;
  const runUntil = (isDone: (isIdle: boolean) => boolean) => advanceUntil(account, isDone, commandThreads);

  /** Deletes every visible message, and returns their bodies. */
  async function drainQueue(queueUrl: string) {
    const bodies: string[] = [];
    for (;;) {
      const { Messages } = await sqs.receiveMessage({ QueueUrl: queueUrl, MaxNumberOfMessages: 10 });
      if (!Messages) return bodies;
      for (const message of Messages) {
        bodies.push(message.Body!);
        await sqs.deleteMessage({ QueueUrl: queueUrl, ReceiptHandle: message.ReceiptHandle });
      }
    }
  }

  return Object.assign(account, {
    directory: temporaryDirectory.path,
    sqs,
    /** The standard output and standard error of every `runCli` call. */
    cliOutputs,
    buildClientConfig,
    drainQueue,
    getStack,
    runUntil,
    runUntilIdle: () => runUntil((isIdle) => isIdle),
    getStore: () => new S3Store(s3, getStack().outputs.ArchiveBucket!),
    getFiringAlarms: () => account.cloudWatch.getFiringAlarms(getStack(), account.emulator),
    getUsage: () => computeUsage(account),

    getQueueUrl(logicalIdPattern: RegExp): string {
      const queues = getStack().getResources('SQS::Queue');
      return queues.find(({ logicalId }) => logicalIdPattern.test(logicalId)).Ref;
    },

    async deployStack(config, { modifyStack, ...lambdaOptions }: DeployOptions = {}) {
      writeFileSync(configPath, JSON.stringify(config));
      const outputDirectory = mkdtempSync(join(temporaryDirectory.path, 'cdk-'));
      const stack = synthesizeStack(config, outputDirectory, account.url);
      modifyStack?.(stack);
      await account.createResources(stack, lambdaOptions);
    },

    /** Invokes the orchestrator as an operator. The run proceeds only during `runUntil` or `runUntilIdle`. */
    async invokeOrchestrator(payload: unknown) {
      const command = new InvokeCommand({
        FunctionName: getStack().outputs.OrchestratorFunction,
        Payload: JSON.stringify(payload),
      });
      const { Payload, FunctionError } = await new LambdaClient(buildClientConfig(OPERATOR)).send(command);
      const result = JSON.parse(Payload!.transformToString());
      return FunctionError ? { ...result, FunctionError } : result;
    },

    /** Invokes the schedule's target, under the schedule's role. */
    async fireSchedule() {
      const [{ Target }] = getStack().getResources('Scheduler::Schedule');
      const command = new InvokeCommand({ FunctionName: Target.Arn, Payload: Target.Input, InvocationType: 'Event' });
      await new LambdaClient(buildClientConfig(parseRoleName(Target.RoleArn))).send(command);
    },

    /** Drains the `completed` queue. The result is sorted by `accountId`. */
    async receiveCompletions() {
      const bodies = await drainQueue(getStack().outputs.CompletedQueueUrl!);
      return bodies.map((body) => JSON.parse(body)).toSorted((a, b) => a.accountId.localeCompare(b.accountId));
    },

    /** Runs the built command line as an operator with the deployed config, and then waits until the stack is idle. */
    async runCli(...args: string[]) {
      const result = { code: undefined as number | undefined, stdout: '', stderr: '' };
      const thread = new SandboxThread({
        bundlePath: CLI_PATH,
        argv: [...args, '--config', configPath],
        env: account.buildEnv(OPERATOR),
        onOutput(stream, text) {
          result[stream] += text;
        },
      });
      commandThreads.add(thread);
      thread.on('error', (error: Error) => {
        result.stderr += error.stack;
      });
      thread.on('exit', (exitCode) => {
        commandThreads.delete(thread);
        result.code = exitCode;
      });
      await runUntil((isIdle) => isIdle && result.code !== undefined).finally(() => thread.terminate());
      cliOutputs.push(result.stdout, result.stderr);
      return result;
    },

    async stop() {
      await account.close();
      temporaryDirectory.remove();
    },
  });
}

export type AwsHarness = Awaited<ReturnType<typeof startAwsHarness>>;
