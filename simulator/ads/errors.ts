import { ApiError, buildRpcError } from '../http.ts';

const RPC_STATUSES = {
  400: { name: 'INVALID_ARGUMENT', summary: 'Request contains an invalid argument.' },
  401: { name: 'UNAUTHENTICATED', summary: 'Request is missing required authentication credential.' },
  403: { name: 'PERMISSION_DENIED', summary: 'The caller does not have permission' },
  429: { name: 'RESOURCE_EXHAUSTED', summary: 'Resource has been exhausted (e.g. check quota).' },
  500: { name: 'INTERNAL', summary: 'Internal error encountered.' },
};

export const REQUEST_ID = 'simulated-request';

export function createAdsError(
  httpStatus: keyof typeof RPC_STATUSES,
  errorCode: object,
  message: string,
  details?: object,
): ApiError {
  const failure = {
    '@type': 'type.googleapis.com/google.ads.googleads.v26.errors.GoogleAdsFailure',
    errors: [{ errorCode, message, details }],
    requestId: REQUEST_ID,
  };
  const { name, summary } = RPC_STATUSES[httpStatus];
  return new ApiError(buildRpcError(httpStatus, name, summary, [failure]));
}

export function createQueryError(code: string, message: string): ApiError {
  return createAdsError(400, { queryError: code }, message);
}
