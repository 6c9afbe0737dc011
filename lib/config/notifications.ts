import type * as z from 'zod';
import {
  buildListSchema,
  buildStrictObject,
  secretRefSchema,
  suggestChoice,
  textSchema,
} from '../core/config-schemas.ts';

const notificationSchema = buildStrictObject({
  webhook: secretRefSchema
    .refine(
      ({ file = '', secret = '' }) => ![file, secret].some((location) => /^https?:/i.test(location)),
      'the URL is a secret. Put it in a file or a secret, and name that here.',
    )
    .describe("Where the webhook's URL is kept."),
  accounts: buildListSchema(textSchema)
    .refine((accountIds) => accountIds.length > 0, 'list at least one account, or remove the key.')
    .optional()
    .describe('Only these accounts. Default: all.'),
});

export const notificationsSchema = buildListSchema(notificationSchema);

export function* validateNotifications(
  notifications: z.output<typeof notificationsSchema>,
  accountIds: readonly string[],
): Iterable<string> {
  for (const [index, { accounts = [] }] of notifications.entries()) {
    for (const id of accounts.filter((accountId) => !accountIds.includes(accountId))) {
      yield `notifications[${index}].accounts: there is no account "${id}". ${suggestChoice(id, accountIds)}`;
    }
  }
}
