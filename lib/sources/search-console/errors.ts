import { getNextPacificMidnight, MINUTE, SECOND } from '../../core/dates.ts';
import { PermanentError, QuotaError, SignInError, TransientError } from '../../core/errors.ts';
import type { Quota } from '../../core/task.ts';
import type { GoogleError } from '../google-common/http.ts';
import { getGoogleMessage, listErrorReasons, toProjectError } from '../google-common/project-errors.ts';

/** Matches a quota error that names a limit on the request rate. */
const RATE_LIMIT_PATTERN = /QPS|QPM|\brate|per (second|minute)|too many requests/i;
/** Only the first pause is short, so that a run does not wait in its process for a quota that stays exhausted. */
const SITE_LIST_RETRY_DELAYS_MS = [2 * SECOND, 2 * MINUTE, 15 * MINUTE, 60 * MINUTE];

export class PropertyDeniedError extends PermanentError {
  override readonly code = 'PropertyDeniedError';

  constructor(site: string, loginLabel: string) {
    super(
      'property',
      `Cannot read ${site}: Google gives ${loginLabel} no access to it.`,
      `In Search Console, add ${loginLabel} under Settings > Users and permissions.`,
    );
  }
}

/** Google responded with HTTP 400. */
export class QueryRejectedError extends PermanentError {
  override readonly code = 'QuestionRefusedError';

  constructor(reason: string) {
    super('stream', `Google rejected the request: ${reason}`, 'Change the report, or remove its search type.');
  }
}

/** Google accepted a request for the AI scope, but returned the data of all of Search. */
export class ScopeIgnoredError extends PermanentError {
  override readonly code = 'ScopeIgnoredError';

  constructor() {
    super('stream', 'Google ignored the scope generativeAi, and returned unscoped data.', 'Try again on a later day.');
  }
}

interface RequestContext {
  loginLabel: string;
  /** Undefined for a request that concerns no single site. */
  site: string | undefined;
  quotas: readonly Quota[];
  now: number;
}

function toQuotaError(message: string, reasons: string, { site, quotas, now }: RequestContext): QuotaError {
  const rateQuotaName = quotas[0]?.name ?? '';
  if (!site) return new QuotaError(rateQuotaName, message, SITE_LIST_RETRY_DELAYS_MS);
  const isLoadQuota = /load quota/i.test(message);
  const mayBeLoadQuota = /quota/i.test(message) && !RATE_LIMIT_PATTERN.test(`${message} ${reasons}`);
  if (!isLoadQuota && !mayBeLoadQuota) return new QuotaError(rateQuotaName, message);
  // Google sends the same error for its short-term load quota and for its daily one.
  const loadDelaysMs = [15 * MINUTE, getNextPacificMidnight(now) + MINUTE - now];
  // A plain "Quota exceeded" can also be a per-minute limit, which the first pause covers.
  const retryDelaysMs = isLoadQuota ? loadDelaysMs : [MINUTE + SECOND, ...loadDelaysMs];
  return new QuotaError(quotas.at(-1)?.name ?? '', message, retryDelaysMs);
}

/** Converts an error response to one of the pipeline's error classes. */
export function classifyError(googleError: GoogleError, context: RequestContext): Error {
  const status = googleError.code;
  const { loginLabel, site } = context;
  const reasons = listErrorReasons(googleError).join(' ');
  const message = getGoogleMessage(googleError);

  const api = { apiName: 'Search Console', serviceId: 'searchconsole.googleapis.com' };
  const projectError = toProjectError(googleError, { loginLabel, ...api });
  if (projectError) return projectError;
  if (status === 429 || (status === 403 && /quota|limit/i.test(reasons)))
    return toQuotaError(message, reasons, context);
  if (status === 401) {
    return new SignInError(`Google did not accept the token of ${loginLabel}.`, 'Run `searchlode auth` again.');
  }
  if (status === 403 && (!site || /insufficientPermissions|SCOPE_INSUFFICIENT/.test(reasons))) {
    return new SignInError(
      `The sign-in of ${loginLabel} does not cover Search Console: ${message}`,
      'Run `searchlode auth` again, and allow access to Search Console.',
    );
  }
  if ((status === 403 || status === 404) && site) return new PropertyDeniedError(site, loginLabel);
  if (status === 400) return new QueryRejectedError(message);
  return new TransientError(`Search Console responded with HTTP ${status}: ${message}`);
}
