import { randomBytes } from 'node:crypto';
import { parseDateInput } from '../../../core/date-input.ts';
import { DAY } from '../../../core/dates.ts';
import { UsageError } from '../../../core/errors.ts';
import type { Deployment } from '../../../operations/deployment.ts';
import { refreshAccountScope } from '../../../operations/refresh-account-scope.ts';
import { deleteShares, readShares, type Share, writeShare } from '../../../storage/shares.ts';
import { buildDashboardLink, createToken } from '../../server/tokens.ts';
import { type CommonOptions, openDeployment, selectAccounts } from '../options.ts';
import { type OutputOptions, printResult } from '../query-output.ts';
import { printMessage } from '../stdio.ts';

interface ShareOptions extends CommonOptions, OutputOptions {
  account?: string;
  expires?: string;
  url: string;
  list?: boolean;
  revoke?: string;
}

/** Returns the end of the day `text` in UTC. */
function parseExpiry(text: string, now: number): string {
  const lastDay = parseDateInput(text)?.to;
  if (!lastDay) throw new UsageError(`--expires "${text}" is not a date.`, 'Write it as YYYY-MM-DD or YYYY-MM.');
  const expiresAt = Date.parse(lastDay) + DAY;
  if (expiresAt <= now) throw new UsageError(`--expires ${text} is in the past.`, 'Give the last day of access.');
  return new Date(expiresAt).toISOString();
}

function parseOrigin(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new UsageError(`--url "${text}" is not the server's address.`, 'Give it as https://HOST, with no path.');
}

async function createShare(deployment: Deployment, { account, expires, url }: ShareOptions): Promise<void> {
  const { store, clock, config } = deployment;
  if (account === undefined) throw new UsageError('--account is missing.', 'Name the account that the link may read.');
  selectAccounts(config, account);
  const origin = parseOrigin(url);
  const share: Share = {
    id: randomBytes(4).toString('hex'),
    accountId: account,
    createdAt: new Date(clock.now()).toISOString(),
    expiresAt: expires === undefined ? undefined : parseExpiry(expires, clock.now()),
  };
  await refreshAccountScope(deployment, account);
  const token = createToken();
  await writeShare(store, token, share);
  process.stdout.write(`${buildDashboardLink(origin, token)}\n`);
  printMessage(`The link is shown only once. To end its access: searchlode share --revoke ${share.id}`);
}

async function listShares({ store }: Deployment, options: ShareOptions): Promise<void> {
  const shares = (await readShares(store)).filter(({ accountId }) => accountId === (options.account ?? accountId));
  const rows = shares.map(({ id, accountId, createdAt, expiresAt }) => [id, accountId, createdAt, expiresAt ?? null]);
  const columns = ['id', 'account_id', 'created_at', 'expires_at'].map((name) => ({ name, type: 'text' as const }));
  await printResult({ columns, rows: [rows] }, options);
}

async function revokeShare({ store }: Deployment, shareId: string): Promise<void> {
  const share = (await readShares(store)).find(({ id }) => id === shareId);
  if (!share) throw new UsageError(`There is no link "${shareId}".`, '`searchlode share --list` shows their ids.');
  await deleteShares(store, ({ id }) => id === shareId);
  printMessage(`Revoked the link ${shareId} of the account ${share.accountId}.`);
}

export async function runCommand(options: ShareOptions): Promise<void> {
  const deployment = await openDeployment(options);
  if (options.revoke !== undefined) return revokeShare(deployment, options.revoke);
  return options.list ? listShares(deployment, options) : createShare(deployment, options);
}
