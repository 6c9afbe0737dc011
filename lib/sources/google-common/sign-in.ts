// Obtains and caches OAuth access tokens.
import { createPrivateKey } from 'node:crypto';
import {
  type AuthClient,
  ExternalAccountClient,
  type ExternalAccountClientOptions,
  JWT,
  UserRefreshClient,
} from 'google-auth-library';
import { CredentialsError, TransientError } from '../../core/errors.ts';
import type { Fetch, SecretRef } from '../../core/ports.ts';
import type { SourceDependencies } from '../../core/source.ts';
import { type Credentials, type CredentialsIdentity, identifyCredentials, parseCredentials } from './credentials.ts';
import type { RequestAuthorizer } from './http.ts';
import { toSignInError } from './token-errors.ts';

export const OAUTH_SCOPES = {
  searchConsole: 'https://www.googleapis.com/auth/webmasters.readonly',
  bigQuery: 'https://www.googleapis.com/auth/cloud-platform.read-only',
  googleAds: 'https://www.googleapis.com/auth/adwords',
};

export const TOKEN_REQUEST_TIMEOUT_MS = 30_000;

/** The library builds `Bearer undefined` from a token response that has no `access_token`. */
const AUTHORIZATION_PATTERN = /^Bearer (?!undefined$|null$)\S+$/;

export type Login = CredentialsIdentity & Required<RequestAuthorizer>;

// The client is chosen by `credentials.type`, because the library's own detection probes for a metadata server.
function createAuthClient(credentials: Credentials, location: string, scope: string, fetch: Fetch): AuthClient {
  const transporterOptions = { fetchImplementation: fetch, timeout: TOKEN_REQUEST_TIMEOUT_MS };
  try {
    switch (credentials.type) {
      case 'service_account': {
        const key = credentials.private_key.replaceAll(String.raw`\n`, '\n');
        // Throws for a malformed key, which the library would report only on the first request.
        createPrivateKey(key);
        return new JWT({ email: credentials.client_email, key, scopes: [scope], transporterOptions });
      }
      case 'authorized_user': {
        const client = new UserRefreshClient({ transporterOptions });
        client.fromJSON(credentials);
        return client;
      }
      case 'external_account':
        return ExternalAccountClient.fromJSON({
          ...(credentials as ExternalAccountClientOptions),
          scopes: [scope],
          transporterOptions,
        }) as AuthClient;
    }
  } catch {
    throw new CredentialsError(
      `The key in ${location} is damaged.`,
      'Download it again from the Google Cloud console.',
    );
  }
}

function createLogin(json: string, location: string, scope: string, fetch: Fetch): Login {
  const credentials = parseCredentials(json, location);
  const { identity, label } = identifyCredentials(credentials, location);
  let client = createAuthClient(credentials, location, scope, fetch);
  return {
    identity,
    label,
    async getHeaders() {
      const headers = await client.getRequestHeaders().catch((error: unknown) => {
        throw toSignInError(error, credentials, label);
      });
      if (AUTHORIZATION_PATTERN.test(headers.get('authorization') ?? '')) return Object.fromEntries(headers);
      client = createAuthClient(credentials, location, scope, fetch);
      throw new TransientError(`Google's token endpoint returned no access token for ${label}.`);
    },
    invalidateToken() {
      client = createAuthClient(credentials, location, scope, fetch);
    },
  };
}

/** An access token is valid for an hour, so the tasks of one process share their logins. */
const loginCaches = new WeakMap<Fetch, Map<string, Login>>();

/** Returns the login for the credentials at `ref`. No token is requested until the first `getHeaders`. */
export async function signIn({ secrets, fetch }: SourceDependencies, ref: SecretRef, scope: string): Promise<Login> {
  const json = await secrets.read(ref);
  const loginCache = loginCaches.getOrInsertComputed(fetch, () => new Map());
  return loginCache.getOrInsertComputed(scope + json, () => createLogin(json, secrets.describe(ref), scope, fetch));
}
