import { SQSClient } from '@aws-sdk/client-sqs';
import { describe, expect, it } from 'vitest';
import { createSqsQueue, withCompletionTruncation } from '../../../../lib/runtimes/aws/queue.ts';
import { withEarlyRedelivery } from '../../../../lib/runtimes/aws/redelivery.ts';
import { startStubServer } from './stub-server.ts';

describe('the SQS queues', () => {
  async function createStubQueue() {
    const { requests, clientConfig, endpoint } = await startStubServer(() => [200, {}]);
    const client = new SQSClient({ ...clientConfig, md5: false });
    const url = `${endpoint}/111122223333/queue`;
    return {
      client,
      url,
      queue: createSqsQueue(client, url),
      getRequestBodies: () => requests.map(({ body }) => JSON.parse(body)),
    };
  }
  const buildSqsRecord = (body, index) => ({
    eventSource: 'aws:sqs',
    messageId: `m${index}`,
    receiptHandle: `r${index}`,
    attributes: { ApproximateReceiveCount: '2' },
    body,
  });

  it('round a delay up to whole seconds, and limit it to 15 minutes', async () => {
    const { queue, getRequestBodies } = await createStubQueue();
    for (const delayMs of [undefined, -5000, 1, 86_400_000]) await queue.send({ kind: 'trigger' }, delayMs);

    expect(getRequestBodies().map(({ DelaySeconds }) => DelaySeconds)).toEqual([0, 0, 1, 900]);
  });

  it('escape the characters that SQS rejects', async () => {
    const { queue, getRequestBodies } = await createStubQueue();
    await queue.send({ text: 'a\uFFFF\uFFFE' });

    expect(getRequestBodies()[0].MessageBody).toMatch(/^[ -~]+$/);
    expect(JSON.parse(getRequestBodies()[0].MessageBody)).toEqual({ text: 'a\uFFFF\uFFFE' });
  });

  it('send a small completion unchanged, and an oversized one with empty lists and `truncated`', async () => {
    const { queue, getRequestBodies } = await createStubQueue();
    const smallCompletion = {
      runId: 'r',
      status: 'partial',
      files: ['s3://archive/a'],
      deliveries: [],
      failures: [],
      notices: [],
      location: 's3://archive/runs/r/a.json',
    };
    await withCompletionTruncation(queue).send(smallCompletion);
    await withCompletionTruncation(queue).send({ ...smallCompletion, files: Array(20_000).fill('s3://archive/a') });

    expect(getRequestBodies().map(({ MessageBody }) => JSON.parse(MessageBody))).toEqual([
      smallCompletion,
      { ...smallCompletion, files: [], truncated: true },
    ]);
  });

  it('keep the visibility timeout of a successful batch', async () => {
    const { client, url, getRequestBodies } = await createStubQueue();
    await withEarlyRedelivery(client, url, { Records: [buildSqsRecord('{}', 0)] }, async () => {});

    expect(getRequestBodies()).toEqual([]);
  });

  it('shorten the visibility timeout of a failed batch, ten messages in each request', async () => {
    const { client, url, getRequestBodies } = await createStubQueue();
    const event = { Records: Array(11).fill('{}').map(buildSqsRecord) };

    await expect(
      withEarlyRedelivery(client, url, event, () => Promise.reject(new Error('S3 is down'))),
    ).rejects.toThrow('S3 is down');
    expect(
      getRequestBodies().flatMap(({ Entries }) => Entries.map(({ VisibilityTimeout }) => VisibilityTimeout)),
    ).toEqual(Array(11).fill(60));
    expect(getRequestBodies()).toHaveLength(2);
  });
});
