import { Duration } from 'aws-cdk-lib';
import { type IQueue, Queue, QueueEncryption, type QueueProps } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { type PipelineRole, TIMEOUT_SECONDS } from '../runtimes/aws/names.ts';

/** A queue that a function consumes, with its dead-letter queue. */
export interface WorkQueue {
  queue: IQueue;
  deadLetterQueue: IQueue;
}

export const createQueue = (scope: Construct, id: string, props?: QueueProps): Queue =>
  new Queue(scope, id, {
    encryption: QueueEncryption.SQS_MANAGED,
    enforceSSL: true,
    retentionPeriod: Duration.days(14),
    ...props,
  });

export function createWorkQueue(scope: Construct, id: string, consumer: PipelineRole): WorkQueue {
  const deadLetterQueue = createQueue(scope, `${id}DeadLetters`);
  const queue = createQueue(scope, id, {
    // AWS recommends six times the function timeout, to tolerate throttling. A high `maxReceiveCount` tolerates it too,
    // and with this shorter timeout a crash delays a message by minutes only.
    visibilityTimeout: Duration.seconds(TIMEOUT_SECONDS[consumer] + 60),
    deadLetterQueue: { queue: deadLetterQueue, maxReceiveCount: 10 },
  });
  return { queue, deadLetterQueue };
}
