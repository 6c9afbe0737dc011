import { suggestChoice } from './config-schemas.ts';
import { UsageError } from './errors.ts';

/** Returns the account with `accountId`, or every account if it is undefined. Throws `UsageError` for an unknown id. */
export function selectAccounts<Account extends { id: string }>(
  { accounts }: { accounts: readonly Account[] },
  accountId: string | undefined,
): Account[] {
  if (accountId === undefined) return [...accounts];
  const account = accounts.find(({ id }) => id === accountId);
  if (account) return [account];
  const configuredIds = accounts.map(({ id }) => id);
  throw new UsageError(`The config has no account "${accountId}".`, suggestChoice(accountId, configuredIds));
}
