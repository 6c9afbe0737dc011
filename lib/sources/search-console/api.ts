// The Search Console REST API: https://developers.google.com/webmaster-tools/v1/api_reference_index
import { MINUTE } from '../../core/dates.ts';
import type { Clock, SecretRef } from '../../core/ports.ts';
import type { ExtractContext } from '../../core/source.ts';
import type { Quota } from '../../core/task.ts';
import { type GoogleError, GoogleHttpClient, type GoogleRequest } from '../google-common/http.ts';
import { type Login, OAUTH_SCOPES, signIn } from '../google-common/sign-in.ts';
import { classifyError } from './errors.ts';
import {
  type IndexStatus,
  inspectionSchema,
  parseQueryResponse,
  type QueryResponse,
  type Sitemap,
  siteListSchema,
  sitemapListSchema,
} from './responses.ts';
import type { SiteList } from './types.ts';

const ORIGIN = 'https://searchconsole.googleapis.com';
const SITES_URL = `${ORIGIN}/webmasters/v3/sites`;
const INSPECTION_URL = `${ORIGIN}/v1/urlInspection/index:inspect`;
const MAX_ATTEMPTS = 3;
const TIMEOUT_MS = 2 * MINUTE;

export type { ApiRow, IndexStatus, QueryResponse, Sitemap } from './responses.ts';

export interface QueryRequest {
  startDate: string;
  endDate: string;
  type?: string;
  dimensions?: string[];
  dimensionFilterGroups?: object[];
  aggregationType?: string;
  scope?: string;
  dataState?: string;
  rowLimit?: number;
  startRow?: number;
}

export type AnalyticsApi = Pick<SearchConsoleApi, 'queryAnalytics'>;

const buildSiteUrl = (site: string, path: string): string => `${SITES_URL}/${encodeURIComponent(site)}/${path}`;

/** A client for one login. Every attempt counts against the context's request budget. */
export class SearchConsoleApi {
  readonly #login: Login;
  readonly #httpClient: GoogleHttpClient;
  readonly #clock: Clock;
  readonly #quotas: readonly Quota[];

  private constructor(login: Login, context: ExtractContext, quotas: readonly Quota[]) {
    this.#login = login;
    this.#httpClient = new GoogleHttpClient(context, {
      serviceName: 'Search Console',
      authorizer: login,
      maxAttempts: MAX_ATTEMPTS,
      timeoutMs: TIMEOUT_MS,
    });
    this.#clock = context.clock;
    this.#quotas = quotas;
  }

  /** A `QuotaError` from the client names one of `quotas`. */
  static async open(
    context: ExtractContext,
    credentialsRef: SecretRef,
    quotas: readonly Quota[] = [],
  ): Promise<SearchConsoleApi> {
    const login = await signIn(context, credentialsRef, OAUTH_SCOPES.searchConsole);
    return new SearchConsoleApi(login, context, quotas);
  }

  async listSites(): Promise<SiteList> {
    const { siteEntry } = await this.#sendRequest(undefined, { url: SITES_URL }, (body) => siteListSchema.parse(body));
    const properties = (siteEntry ?? []).map(({ siteUrl, permissionLevel }) => ({
      id: siteUrl,
      details: { permissionLevel },
    }));
    return { identity: this.#login.identity, label: this.#login.label, properties };
  }

  /** Lists the submitted sitemaps of `site`, or the children of the sitemap index at `indexPath`. */
  async listSitemaps(site: string, indexPath?: string): Promise<Sitemap[]> {
    const path = indexPath ? `sitemaps?sitemapIndex=${encodeURIComponent(indexPath)}` : 'sitemaps';
    const response = await this.#sendRequest(site, { url: buildSiteUrl(site, path) }, (body) =>
      sitemapListSchema.parse(body),
    );
    return response.sitemap ?? [];
  }

  /** With `failsOnTimeout`, a timeout is not retried. */
  queryAnalytics(site: string, body: QueryRequest, failsOnTimeout = false): Promise<QueryResponse> {
    const request = { url: buildSiteUrl(site, 'searchAnalytics/query'), body, failsOnTimeout };
    return this.#sendRequest(site, request, (json) => parseQueryResponse(json, body.dimensions?.length ?? 0));
  }

  async inspectUrl(site: string, inspectionUrl: string): Promise<IndexStatus | undefined> {
    const request = { url: INSPECTION_URL, body: { siteUrl: site, inspectionUrl } };
    const response = await this.#sendRequest(site, request, (body) => inspectionSchema.parse(body));
    return response.inspectionResult?.indexStatusResult;
  }

  #sendRequest<Body>(
    site: string | undefined,
    request: Omit<GoogleRequest, 'toError'>,
    parseBody: (body: unknown) => Body,
  ): Promise<Body> {
    const toError = (error: GoogleError) =>
      classifyError(error, { loginLabel: this.#login.label, site, quotas: this.#quotas, now: this.#clock.now() });
    return this.#httpClient.fetchJson({ ...request, toError }, parseBody);
  }
}
