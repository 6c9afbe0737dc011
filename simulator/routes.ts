import { assertSupportedVersion } from './ads/access.ts';
import type { AdsApi } from './ads/api.ts';
import { wrapErrorsInArray } from './ads/stream.ts';
import type { BingApi } from './bing.ts';
import { handleTableRequest } from './bigquery/api.ts';
import type { BulkExport } from './bigquery/bulk-export.ts';
import type { ApiName, ApiRequest, ApiResponse } from './http.ts';
import type { LoginRegistry } from './logins.ts';
import { OAuthApi } from './oauth.ts';
import type { RequestContext } from './request-context.ts';
import { consumeSharedQuota } from './search-console/api.ts';
import type { SearchConsoleApi } from './search-console/api.ts';
import type { WebSearchApi } from './web-search.ts';

export interface Route {
  api: ApiName;
  /** Matches `METHOD /path`. Its first capture group, if any, becomes `ApiRequest.property`. */
  pattern: RegExp;
  handleRequest: (request: ApiRequest, context: RequestContext) => ApiResponse;
}

export function buildRoutes(
  loginRegistry: LoginRegistry,
  searchConsole: SearchConsoleApi,
  ads: AdsApi,
  webSearch: WebSearchApi,
  bing: BingApi,
  bulkExports: readonly BulkExport[],
): Route[] {
  const oauth = new OAuthApi(loginRegistry);
  const authorizeSearchConsole = (request: ApiRequest, context: RequestContext) => {
    const login = loginRegistry.authorizeRequest(request, 'searchConsole');
    consumeSharedQuota(context, login);
    return login;
  };
  const authorizeAds = (request: ApiRequest, context: RequestContext) => {
    assertSupportedVersion(request, context);
    return loginRegistry.authorizeRequest(request, 'ads');
  };
  return [
    {
      api: 'analytics',
      pattern: /^POST \/webmasters\/v3\/sites\/([^/]+)\/searchAnalytics\/query$/,
      handleRequest: (request, context) =>
        searchConsole.queryAnalytics(request, authorizeSearchConsole(request, context), context),
    },
    {
      api: 'sitemaps',
      pattern: /^GET \/webmasters\/v3\/sites\/([^/]+)\/sitemaps$/,
      handleRequest: (request, context) =>
        searchConsole.listSitemaps(request, authorizeSearchConsole(request, context), context),
    },
    {
      api: 'sites',
      pattern: /^GET \/webmasters\/v3\/sites(?:\/([^/]+))?$/,
      handleRequest: (request, context) =>
        searchConsole.listSites(request, authorizeSearchConsole(request, context), context),
    },
    {
      api: 'inspection',
      pattern: /^POST \/v1\/urlInspection\/index:inspect$/,
      handleRequest: (request, context) =>
        searchConsole.inspectUrl(request, authorizeSearchConsole(request, context), context),
    },
    {
      api: 'ads',
      pattern: /^GET \/v\d+\/customers:listAccessibleCustomers$/,
      handleRequest: (request, context) => ads.listAccessibleCustomers(authorizeAds(request, context)),
    },
    {
      api: 'ads',
      pattern: /^POST \/v\d+\/customers\/([^/]+)\/googleAds:search$/,
      handleRequest: (request, context) => ads.handleSearch(request, authorizeAds(request, context), context),
    },
    {
      api: 'ads',
      pattern: /^POST \/v\d+\/customers\/([^/]+)\/googleAds:searchStream$/,
      handleRequest: (request, context) =>
        wrapErrorsInArray(() => ads.handleSearchStream(request, authorizeAds(request, context), context)),
    },
    {
      api: 'bigQuery',
      pattern: /^GET \/bigquery\/v2\/projects\/[^/]+\/datasets\/[^/]+\/tables\/[^/]+(?:\/data)?$/,
      handleRequest: (request, context) =>
        handleTableRequest(bulkExports, request, loginRegistry.authorizeRequest(request, 'bigQuery'), context),
    },
    {
      api: 'webSearch',
      pattern: /^POST \/v1\/projects\/.+\/engines\/([^/]+)\/servingConfigs\/[^/]+:searchLite$/,
      handleRequest: (request, context) => webSearch.handleSearchLite(request, context),
    },
    {
      api: 'bing',
      pattern: /^GET \/webmaster\/api\.svc\/json\/\w+$/,
      handleRequest: (request, context) => bing.handleRequest(request, context),
    },
    {
      api: 'signIn',
      pattern: /^POST \/token$/,
      handleRequest: (request, { now }) => oauth.handleTokenRequest(request, now),
    },
    {
      api: 'signIn',
      pattern: /^GET \/o\/oauth2\/v2\/auth$/,
      handleRequest: (request, { now }) => oauth.handleConsentRequest(request, now),
    },
  ];
}
