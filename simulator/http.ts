export type ApiName =
  | 'signIn'
  | 'sites'
  | 'sitemaps'
  | 'analytics'
  | 'inspection'
  | 'ads'
  | 'webSearch'
  | 'bigQuery'
  | 'bing'
  | 'unknown';

/** A request as received, in process or over HTTP. */
export interface RawRequest {
  method: string;
  url: URL;
  /** Header names are in lower case. */
  headers: Record<string, string | undefined>;
  body: string;
}

/** A request after routing. */
export interface ApiRequest extends RawRequest {
  api: ApiName;
  /** The parsed `body` if it is a JSON object, otherwise `{}`. */
  json: Record<string, unknown>;
  /** The site URL, customer id or engine id that the request addresses. */
  property?: string;
  /** The name of the login that owns the request's access token. */
  login?: string;
}

export interface ApiResponse {
  status: number;
  headers?: Record<string, string>;
  /** Chunks of the body, iterated once, as the client reads them. If the iterator throws, the connection closes. */
  body: Iterable<Uint8Array>;
  /** `rowCount`, `dayCount` and `loadUnits` are inputs of the request log and the latency model. */
  rowCount?: number;
  dayCount?: number;
  loadUnits?: number;
}

export function buildJsonResponse(value: unknown, status = 200): ApiResponse {
  return { status, body: [Buffer.from(JSON.stringify(value))] };
}

/** Builds an error response in the format of Google's older APIs, such as Search Console. */
export function buildGoogleError(code: number, reason: string, message: string, domain = 'global'): ApiResponse {
  return buildJsonResponse({ error: { code, message, errors: [{ message, domain, reason }] } }, code);
}

/** Builds an error response in the `google.rpc.Status` format of Google's newer APIs. */
export function buildRpcError(code: number, status: string, message: string, details?: object[]): ApiResponse {
  return buildJsonResponse({ error: { code, message, status, details } }, code);
}

/** Builds the `details` of an error response, or returns undefined if there is no `reason`. */
export function buildErrorInfo(reason: string | undefined): object[] | undefined {
  return reason ? [{ '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason }] : undefined;
}

/**
 * Ends a request with an error response, whose body is also the error's `message`. The `getExpected…` methods throw it
 * for a query that Google rejects.
 */
export class ApiError extends Error {
  readonly response: ApiResponse;

  constructor(response: ApiResponse) {
    const body = [...response.body];
    super(Buffer.concat(body).toString());
    this.response = { ...response, body };
  }
}

export function createBadRequestError(message: string): ApiError {
  return new ApiError(buildGoogleError(400, 'badRequest', message));
}

export function assertKnownFields(value: object, knownFields: readonly string[]): void {
  const unknownField = Object.keys(value).find((field) => !knownFields.includes(field));
  if (unknownField === undefined) return;
  throw createBadRequestError(`Invalid JSON payload received. Unknown name "${unknownField}": Cannot find field.`);
}

/** Returns undefined for an empty array, because Google omits empty lists from its responses. */
export function omitIfEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
