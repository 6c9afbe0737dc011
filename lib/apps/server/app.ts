import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { etag } from 'hono/etag';
import { secureHeaders } from 'hono/secure-headers';
import type { Failure } from '../../core/errors.ts';
import type { Deployment } from '../../operations/deployment.ts';
import type { SharedReader } from '../../operations/shared-reader.ts';
import { type ApiEnvironment, createApi } from './api.ts';
import { HttpError, toErrorResponse } from './errors.ts';
import { type HostOptions, isAllowedHost } from './host-check.ts';

export interface AppOptions extends HostOptions {
  ownerToken: string;
  /** Receives each failure that is the server's fault. */
  onFailure: (failure: Failure) => void;
}

const SCREEN_PATHS = ['/', '/portfolio', '/explorer', '/insights', '/ads', '/health'];

const ASSET_CONTENT_TYPES = {
  'main.js': 'text/javascript; charset=utf-8',
  'style.css': 'text/css; charset=utf-8',
};

const PAGE_HTML = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>searchlode</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/assets/style.css">
<script type="module" src="/assets/main.js"></script>
</head>
<body><noscript>The dashboard needs JavaScript.</noscript></body>
</html>
`;

const SECURITY_HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    connectSrc: ["'self'"],
    imgSrc: ['data:'],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
  // TLS is the job of a reverse proxy, which also decides whether to require it for the whole host name.
  strictTransportSecurity: false,
});

/** The build bundles the dashboard into dist/dashboard/, which package.json maps to `#dashboard/`. */
const readAsset = (name: string): string =>
  readFileSync(fileURLToPath(import.meta.resolve(`#dashboard/${name}`)), 'utf8');

export function createApp(deployment: Deployment, reader: SharedReader, options: AppOptions): Hono<ApiEnvironment> {
  const app = new Hono<ApiEnvironment>();
  app.use(SECURITY_HEADERS, async (context, next) => {
    const { hostname } = new URL(context.req.url);
    if (!isAllowedHost(hostname, options)) {
      throw new HttpError(403, `The host name "${hostname}" is not allowed.`, 'Pass it to `serve --allow-host`.');
    }
    if (!['GET', 'HEAD'].includes(context.req.method)) {
      context.header('Allow', 'GET, HEAD');
      throw new HttpError(405, `The method ${context.req.method} is not allowed.`, 'The server only reads. Use GET.');
    }
    await next();
  });

  app.route('/api', createApi(deployment, reader, options.ownerToken));
  app.on('GET', SCREEN_PATHS, (context) => context.html(PAGE_HTML));
  app.use('/assets/*', compress(), etag());
  for (const [name, contentType] of Object.entries(ASSET_CONTENT_TYPES)) {
    const headers = { 'Content-Type': contentType, 'Cache-Control': 'no-cache' };
    app.get(`/assets/${name}`, (context) => context.body(readAsset(name), 200, headers));
  }

  app.notFound((context) => {
    const error = { code: 'HttpError', message: 'There is no such page.', fix: 'Open the dashboard at /.' };
    return context.json({ error }, 404);
  });
  app.onError((error, context) => {
    const { status, failure } = toErrorResponse(error, context.get('scope')?.viewer);
    if (status === 500) options.onFailure(toErrorResponse(error, {}).failure);
    return context.json({ error: failure }, status);
  });
  return app;
}
