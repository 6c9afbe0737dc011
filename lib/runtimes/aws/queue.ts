import { SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { Queue } from '../../core/ports.ts';
import type { Completion } from '../../core/run.ts';

const MAX_DELAY_SECONDS = 900;
/** SQS accepts 1 MiB, but the usual consumers of completions (Step Functions, EventBridge, SNS) accept 256 KiB. */
const MAX_COMPLETION_BYTES = 240_000;

export const createSqsQueue = <Message>(client: SQSClient, queueUrl: string): Queue<Message> => ({
  async send(message, delayMs = 0) {
    const delaySeconds = Math.min(Math.max(Math.ceil(delayMs / 1000), 0), MAX_DELAY_SECONDS);
    // SQS rejects the noncharacters U+FFFE and U+FFFF, which JSON.stringify does not escape.
    const body = JSON.stringify(message).replaceAll('\uFFFE', '\\ufffe').replaceAll('\uFFFF', '\\uffff');
    await client.send(new SendMessageCommand({ QueueUrl: queueUrl, MessageBody: body, DelaySeconds: delaySeconds }));
  },
});

/** Empties the lists of a completion that exceeds MAX_COMPLETION_BYTES. The full document remains at its `location`. */
export const withCompletionTruncation = (queue: Queue<Completion>): Queue<Completion> => ({
  send(completion) {
    if (Buffer.byteLength(JSON.stringify(completion)) <= MAX_COMPLETION_BYTES) return queue.send(completion);
    return queue.send({ ...completion, files: [], deliveries: [], failures: [], notices: [], truncated: true });
  },
});
