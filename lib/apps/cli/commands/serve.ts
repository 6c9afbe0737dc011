import { once } from 'node:events';
import open from 'open';
import { UsageError } from '../../../core/errors.ts';
import { refreshAccountScope } from '../../../operations/refresh-account-scope.ts';
import { isLoopbackHost } from '../../server/host-check.ts';
import { startServer } from '../../server/server.ts';
import { buildDashboardLink } from '../../server/tokens.ts';
import { type CommonOptions, openDeployment } from '../options.ts';
import { printMessage } from '../stdio.ts';

interface ServeOptions extends CommonOptions {
  port: string;
  host: string;
  allowHost?: string[];
  browser: boolean;
}

const MAX_PORT = 65_535;

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_PORT) return Number(text);
  throw new UsageError(`--port "${text}" is not a port.`, `Give a number up to ${MAX_PORT}, or 0 for any free port.`);
}

export async function runCommand(options: ServeOptions): Promise<void> {
  const { host, allowHost: allowedHosts = [] } = options;
  const port = parsePort(options.port);
  // Node.js treats an empty host as every interface.
  if (host.trim() === '') throw new UsageError('--host is empty.', 'Give an address, or omit it for 127.0.0.1.');
  const deployment = await openDeployment(options);
  await refreshAccountScope(deployment);
  await using server = await startServer(deployment, {
    host,
    port,
    allowedHosts,
    onFailure: ({ message, fix }) => printMessage(`error: ${message} ${fix}`),
  });
  const stopSignal = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  const link = buildDashboardLink(server.origin, server.ownerToken);
  process.stdout.write(`${link}\n`);
  printMessage('This link reads every account: give clients one from `searchlode share`. Press Ctrl-C to stop.');
  if (!isLoopbackHost(host)) printMessage('warning: HTTP is not encrypted. Put a reverse proxy with TLS in front.');
  if (options.browser && process.stdout.isTTY) await open(link).catch(() => undefined);
  await stopSignal;
}
