import type { Logger } from '@aws-lambda-powertools/logger';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { toFailure } from '../../core/errors.ts';
import { FIX_SEPARATOR } from './names.ts';

/** The time reserved between the pipeline's deadline and the Lambda timeout, for returning a result. */
const DEADLINE_MARGIN_MS = 3000;

/** Passes `handleEvent` a deadline in epoch milliseconds, and logs each failure with its fix. Never logs the event. */
export function createHandler<Event, Result>(
  logger: Logger,
  handleEvent: (event: Event, deadline: number) => Promise<Result>,
) {
  return middy<Event, Result>()
    .use(injectLambdaContext(logger, { resetKeys: true, logEvent: false }))
    .onError((request) => {
      const failure = toFailure(request.error);
      logger.error('invocation-failed', { failure });
      // Lambda logs every property of a thrown error, and an HTTP client's error can contain a token.
      const sanitizedError = new Error(`${failure.message}${FIX_SEPARATOR}${failure.fix}`);
      sanitizedError.name = failure.code;
      request.error = sanitizedError;
    })
    .handler((event: Event, context: Context) => {
      const deadline = Date.now() + context.getRemainingTimeInMillis() - DEADLINE_MARGIN_MS;
      return handleEvent(event, deadline);
    });
}
