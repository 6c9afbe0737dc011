/** Sets explicit timeouts, because by default the SDK waits indefinitely on an idle connection. */
export const buildClientConfig = (requestTimeoutMs = 120_000, maxSockets = 128) => ({
  maxAttempts: 5,
  requestHandler: {
    connectionTimeout: 15_000,
    requestTimeout: requestTimeoutMs,
    throwOnRequestTimeout: true,
    httpAgent: { maxSockets },
    httpsAgent: { maxSockets },
  },
});

interface ServiceError {
  name: string;
  $metadata?: { httpStatusCode?: number; attempts?: number };
}

/** Reads an SDK error structurally: error classes differ between services, and some errors have no class. */
export function getErrorMetadata(error: unknown) {
  const { name, $metadata } = error as ServiceError;
  return { name, status: $metadata?.httpStatusCode, attemptCount: $metadata?.attempts ?? 1 };
}
