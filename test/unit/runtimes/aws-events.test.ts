import { describe, expect, it, vi } from 'vitest';
import {
  getSyncPayload,
  isSqsEvent,
  loadMessageSchema,
  parseQueueMessages,
  triggerMessageSchema,
} from '../../../lib/runtimes/aws/events.ts';

const buildSqsEvent = (...bodies) => ({
  Records: bodies.map((body, index) => ({ eventSource: 'aws:sqs', messageId: `m${index}`, body })),
});

describe('isSqsEvent', () => {
  it.each([
    { event: buildSqsEvent('{}'), expected: true },
    { event: { Records: [{ eventSource: 'aws:s3' }] }, expected: false },
    { event: { accountId: 'acme' }, expected: false },
    { event: null, expected: false },
  ])('returns $expected for $event', ({ event, expected }) => {
    expect(isSqsEvent(event)).toBe(expected);
  });
});

describe('getSyncPayload', () => {
  it.each([
    { event: { 'detail-type': 'Scheduled Event', source: 'aws.events', detail: {} }, expected: {} },
    { event: null, expected: {} },
    { event: { acountId: 'acme' }, expected: { acountId: 'acme' } },
  ])('returns $expected for $event', ({ event, expected }) => {
    expect(getSyncPayload(event)).toEqual(expected);
  });
});

describe('parseQueueMessages', () => {
  it.each([
    { schema: loadMessageSchema, message: { kind: 'delivery', key: 'archive/a.json' } },
    { schema: loadMessageSchema, message: { kind: 'loadRequest', key: 'loads/orders/1.json' } },
    { schema: triggerMessageSchema, message: { kind: 'trigger' } },
  ])('returns a $message.kind message, and logs only the ids of invalid messages', ({ schema, message }) => {
    const logger = { warn: vi.fn() };
    const event = buildSqsEvent('hello', JSON.stringify(message), '{}');

    expect(parseQueueMessages(event, schema, logger)).toEqual([message]);
    expect(logger.warn.mock.calls).toEqual([
      ['unrecognized-message-dropped', { messageId: 'm0' }],
      ['unrecognized-message-dropped', { messageId: 'm2' }],
    ]);
  });
});
