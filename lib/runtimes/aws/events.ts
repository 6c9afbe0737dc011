// Validation of the events that Lambda passes to the handlers.
import type { Logger } from '@aws-lambda-powertools/logger';
import type { SQSEvent } from 'aws-lambda';
import * as z from 'zod';
import type { LoadMessage, NotificationMessage, TriggerMessage } from '../../core/run.ts';

const sqsEventSchema = z.object({ Records: z.array(z.object({ eventSource: z.literal('aws:sqs') })).min(1) });
const scheduledEventSchema = z.object({ 'detail-type': z.literal('Scheduled Event') });

export const triggerMessageSchema: z.ZodType<TriggerMessage> = z.object({ kind: z.literal('trigger') });
export const loadMessageSchema: z.ZodType<LoadMessage | NotificationMessage> = z.union([
  z.object({ kind: z.enum(['delivery', 'loadRequest']), key: z.string() }),
  z.object({ kind: z.literal('notification') }),
]);

export const isSqsEvent = (event: unknown): event is SQSEvent => sqsEventSchema.safeParse(event).success;

/** EventBridge sends its own envelope when a rule or schedule has no input. That maps to `{}`: every account. */
export function getSyncPayload(event: unknown): unknown {
  if (scheduledEventSchema.safeParse(event).success) return {};
  return event ?? {};
}

/**
 * Returns the messages of `event` that match `schema`. Any other message, such as one that a previous release sent,
 * is logged and dropped: a retry cannot make it valid, and the next run recovers its work from the object store.
 */
export function parseQueueMessages<Message>(
  event: SQSEvent,
  schema: z.ZodType<Message>,
  logger: Pick<Logger, 'warn'>,
): Message[] {
  const messages: Message[] = [];
  for (const { messageId, body } of event.Records) {
    try {
      messages.push(schema.parse(JSON.parse(body)));
    } catch {
      // `body` is not logged, because its content is unknown and may include a secret.
      logger.warn('unrecognized-message-dropped', { messageId });
    }
  }
  return messages;
}
