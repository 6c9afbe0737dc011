import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { getErrorMessage, UsageError } from '../../core/errors.ts';
import type { Deployment } from '../../operations/deployment.ts';
import { SharedReader } from '../../operations/shared-reader.ts';
import { type AppOptions, createApp } from './app.ts';
import { toUrlHost } from './host-check.ts';
import { createToken } from './tokens.ts';

export interface ServerOptions extends Omit<AppOptions, 'ownerToken'> {
  /** 0 selects a free port. */
  port: number;
}

export interface DashboardServer extends AsyncDisposable {
  origin: string;
  /** Valid until the server stops. It is never stored. */
  ownerToken: string;
}

const MAX_CONNECTIONS = 500;
const REQUEST_TIMEOUT_MS = 10_000;
const WILDCARD_LOOPBACK_HOSTS: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

export async function startServer(deployment: Deployment, options: ServerOptions): Promise<DashboardServer> {
  const { host, port } = options;
  const reader = new SharedReader(deployment);
  const ownerToken = createToken();
  const app = createApp(deployment, reader, { ...options, ownerToken });
  const server = createServer(
    { headersTimeout: REQUEST_TIMEOUT_MS, requestTimeout: REQUEST_TIMEOUT_MS },
    getRequestListener(app.fetch, { overrideGlobalObjects: false }),
  );
  server.maxConnections = MAX_CONNECTIONS;
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const message = `Cannot listen on ${host}, port ${port}: ${getErrorMessage(error)}`;
    throw new UsageError(message, 'Choose another --port or --host.');
  }
  const linkHost = toUrlHost(WILDCARD_LOOPBACK_HOSTS[host] ?? host);
  return {
    origin: `http://${linkHost}:${(server.address() as AddressInfo).port}`,
    ownerToken,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
      await reader[Symbol.asyncDispose]();
    },
  };
}
