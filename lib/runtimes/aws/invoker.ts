import { InvokeCommand, type LambdaClient } from '@aws-sdk/client-lambda';
import { OperationError, ThrottledError, UsageError } from '../../core/errors.ts';
import type { Invoker, TaskResult } from '../../core/task.ts';
import { buildClientConfig, getErrorMetadata } from './clients.ts';
import { FIX_SEPARATOR, TIMEOUT_SECONDS } from './names.ts';

const INVOKE_TIMEOUT_MS = (TIMEOUT_SECONDS.worker + 30) * 1000;

interface ErrorPayload {
  errorType?: string;
  errorMessage?: string;
}

/** Disables retries: the SDK would repeat a request whose connection dropped, and the function would run twice. */
export const buildLambdaClientConfig = (maxSockets?: number) => ({
  ...buildClientConfig(INVOKE_TIMEOUT_MS, maxSockets),
  maxAttempts: 1,
});

/** Reverses the encoding that `createHandler` applies to an error. */
function parseFunctionError(functionName: string, errorType: string | undefined, errorMessage: string): Error {
  const defaultFix = `Check the CloudWatch log of ${functionName}, then run again.`;
  const [message = '', fix = defaultFix] = errorMessage.split(FIX_SEPARATOR);
  if (errorType === 'UsageError') return new UsageError(message, fix);
  return new OperationError(`${functionName} failed: ${message}`, fix);
}

/** Invokes a function of the stack synchronously. Throws the function's error, or ThrottledError if it did not start. */
export async function invokeFunction<Result>(
  client: LambdaClient,
  functionName: string,
  payload: unknown,
): Promise<Result> {
  const command = new InvokeCommand({ FunctionName: functionName, Payload: JSON.stringify(payload) });
  const { Payload, FunctionError } = await client.send(command).catch((error: unknown) => {
    if (getErrorMetadata(error).status !== 429) throw error;
    throw new ThrottledError(`Lambda throttled the invocation of ${functionName}.`);
  });
  const responsePayload: unknown = JSON.parse(Payload!.transformToString());
  if (!FunctionError) return responsePayload as Result;

  // Lambda reports a crash or a timeout with HTTP 200 and `FunctionError`.
  const { errorType, errorMessage = FunctionError } = responsePayload as ErrorPayload;
  throw parseFunctionError(functionName, errorType, errorMessage);
}

export const createLambdaInvoker = (client: LambdaClient, workerFunctionName: string): Invoker => ({
  invoke: (task) => invokeFunction<TaskResult>(client, workerFunctionName, task),
});
