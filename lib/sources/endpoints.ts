import { UsageError } from '../core/errors.ts';
import type { Fetch } from '../core/ports.ts';
import { sourcePlugins } from './registry.ts';

const GOOGLE_ENDPOINT_VARIABLE = 'SEARCHLODE_GOOGLE_ENDPOINT';
const LOOPBACK_ORIGIN_PATTERN = /^https?:\/\/(127(\.\d{1,3}){3}|localhost|\[::1\])(:\d+)?\/?$/;

function readEndpoint(env: NodeJS.ProcessEnv, variable: string): string | undefined {
  const endpoint = env[variable];
  if (!endpoint) return undefined;
  // Requests to the endpoint carry access tokens and API keys, so it must be on this machine.
  if (LOOPBACK_ORIGIN_PATTERN.test(endpoint) && URL.canParse(endpoint)) return endpoint;
  throw new UsageError(`${variable} is not a loopback address.`, 'Set it to http://127.0.0.1:PORT, or unset it.');
}

/** Returns a function that replaces a URL's origin with its provider's endpoint variable, if `env` sets that. */
export function createProviderUrlResolver(env: NodeJS.ProcessEnv): (url: string | URL) => URL {
  const googleEndpoint = readEndpoint(env, GOOGLE_ENDPOINT_VARIABLE);
  const endpointsByHostname = new Map<string, string | undefined>();
  for (const { endpoint } of sourcePlugins) {
    if (endpoint) endpointsByHostname.set(endpoint.hostname, readEndpoint(env, endpoint.variable));
  }
  return (input) => {
    const url = new URL(input);
    const endpoint = endpointsByHostname.has(url.hostname) ? endpointsByHostname.get(url.hostname) : googleEndpoint;
    return endpoint ? new URL(url.pathname + url.search, endpoint) : url;
  };
}

export function createProviderFetch(env: NodeJS.ProcessEnv): Fetch {
  const resolveUrl = createProviderUrlResolver(env);
  return (url, init) => fetch(resolveUrl(url instanceof Request ? url.url : url), init);
}
