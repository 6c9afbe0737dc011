// Classifies the errors of Google's token endpoint. The library's error contains the request, with its refresh token,
// and its message can quote the response, with an access token. So only selected fields are copied.
import { SignInError, TransientError } from '../../core/errors.ts';
import type { Credentials } from './credentials.ts';

const PERMANENT_HTTP_STATUSES = new Set([400, 401, 403]);
const MAX_DESCRIPTION_LENGTH = 200;
/** A long word that contains a digit may be a token or a key. */
const TOKEN_LIKE_PATTERN = /(?=\S*\d)\S{20,}/g;

const SIGN_IN_AGAIN_FIX = 'Run `searchlode auth` again.';
const CLIENT_FIX = "Download the client's JSON from the Google Cloud console and run `searchlode auth --client FILE`.";
const ADMINISTRATOR_FIX =
  'Ask the Google Workspace administrator to allow this OAuth client, under Security > API controls, or use a service account.';

const FIXES_BY_CODE: Record<string, string> = {
  invalid_client: `The OAuth client was deleted, or its secret changed. ${CLIENT_FIX}`,
  deleted_client: `Restore the OAuth client, or create another. ${CLIENT_FIX}`,
  disabled_client: `Enable the OAuth client or its Cloud project, or create another. ${CLIENT_FIX}`,
  unauthorized_client: `The token was issued to another OAuth client. ${CLIENT_FIX}`,
  admin_policy_enforced: ADMINISTRATOR_FIX,
  access_denied: ADMINISTRATOR_FIX,
  org_internal: "Sign in as a member of the OAuth client's organisation, or set its consent screen to External.",
  invalid_scope: 'Run `searchlode auth` again, and allow every access that it requests.',
};

interface OAuthError {
  /** Absent if no error response was received. */
  httpStatus?: number;
  code: string;
  description?: string;
}

interface LibraryError {
  code?: unknown;
  cause?: { code?: unknown; cause?: { code?: unknown } };
  response?: { status: number; data?: { error?: unknown; error_description?: unknown } };
}

const isErrorCode = (code: unknown): code is string => typeof code === 'string' && /^[a-z_]{1,40}$/i.test(code);

export function parseOAuthError(error: unknown): OAuthError {
  const { response, code, cause } = error as LibraryError;
  if (!response) return { code: [cause?.cause?.code, cause?.code, code].find(isErrorCode) ?? 'no complete response' };
  const { error: oauthCode, error_description: description } = response.data ?? {};
  return {
    httpStatus: response.status,
    code: isErrorCode(oauthCode) ? oauthCode : `HTTP ${response.status}`,
    description: typeof description === 'string' ? description : undefined,
  };
}

function redactDescription(description: string, credentials: Credentials): string {
  const secrets = credentials.type === 'authorized_user' ? [credentials.refresh_token, credentials.client_secret] : [];
  return secrets
    .reduce((text, secret) => text.replaceAll(secret, '[redacted]'), description)
    .replaceAll(TOKEN_LIKE_PATTERN, '[redacted]')
    .slice(0, MAX_DESCRIPTION_LENGTH);
}

function selectFix({ code, description = '' }: OAuthError, type: Credentials['type']): string {
  if (type === 'external_account') {
    return 'Check that the workload identity pool trusts this AWS role, and that it may impersonate the service account.';
  }
  if (type === 'service_account') {
    if (/timeframe/i.test(description)) return "Correct this machine's clock.";
    return 'Check that the service account and its project are enabled. If its key was deleted, create a new key and run `searchlode auth --key FILE`.';
  }
  if (code !== 'invalid_grant') return FIXES_BY_CODE[code] ?? SIGN_IN_AGAIN_FIX;
  if (/rapt|reauth/i.test(description)) {
    return `${SIGN_IN_AGAIN_FIX} The organisation limits the length of sessions, so use a service account for scheduled runs.`;
  }
  return `${SIGN_IN_AGAIN_FIX} Tokens expire after seven days while the OAuth consent screen is in Testing: publish it.`;
}

export function toSignInError(error: unknown, credentials: Credentials, label: string): Error {
  const oauthError = parseOAuthError(error);
  const { httpStatus, code, description } = oauthError;
  const detail = description ? `(${code}): ${redactDescription(description, credentials)}` : `(${code}).`;
  if (httpStatus === undefined || !PERMANENT_HTTP_STATUSES.has(httpStatus)) {
    return new TransientError(`The request to Google's token endpoint failed for ${label} ${detail}`);
  }
  return new SignInError(`Google refused to sign in ${label} ${detail}`, selectFix(oauthError, credentials.type));
}
