// The HTTP, JSON and XML protocol code that the AWS fakes share.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface HttpRequest {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string>;
  body: string | Buffer;
}

/** An error that the service sends to its caller. */
export class AwsError extends Error {
  readonly status: number;

  constructor(name: string, message: string, status = 400) {
    super(message);
    this.name = name;
    this.status = status;
  }
}

/** Closes the connection without a response. */
export class ConnectionReset extends Error {
  readonly code = 'ECONNRESET';
}

export const buildJsonResponse = (body: unknown, status = 200, headers = {}): HttpResponse => ({
  status,
  headers: { 'content-type': 'application/x-amz-json-1.1', ...headers },
  body: JSON.stringify(body),
});

export const buildJsonErrorResponse = ({ name, message, status }: AwsError): HttpResponse =>
  buildJsonResponse({ __type: name, message }, status, { 'x-amzn-errortype': name });

function serializeXml(value: unknown): string {
  if (Array.isArray(value)) return value.map((member) => serializeXml({ member })).join('');
  if (typeof value === 'object') {
    return Object.entries(value!)
      .map(([tagName, content]) => `<${tagName}>${serializeXml(content)}</${tagName}>`)
      .join('');
  }
  return String(value as string).replaceAll(/[<&]/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const buildXmlResponse = (rootTagName: string, content: object, status = 200): HttpResponse => ({
  status,
  headers: { 'content-type': 'text/xml' },
  body: serializeXml({ [rootTagName]: content }),
});

export const getOperationName = ({ headers }: HttpRequest) => String(headers['x-amz-target']).split('.').at(-1)!;

/** Reads the caller (the access key id) and the service from the request's Signature Version 4 header. */
export function parseCredentialScope({ headers }: HttpRequest) {
  const [, caller = '', service = ''] =
    /Credential=([^/]+)\/\d+\/[^/]+\/([^/]+)/.exec(headers.authorization ?? '') ?? [];
  return { caller, service };
}

export async function startHttpServer(handleRequest: (request: HttpRequest) => Promise<HttpResponse>) {
  const server = createServer({ keepAliveTimeout: 0 }, async (incomingMessage, serverResponse) => {
    const body = await buffer(incomingMessage).catch(() => undefined);
    if (!body) return;
    try {
      const url = new URL(`http://127.0.0.1${incomingMessage.url}`);
      const response = await handleRequest({
        method: incomingMessage.method!,
        url,
        headers: incomingMessage.headers,
        body,
      });
      serverResponse
        .writeHead(response.status, { ...response.headers, date: new Date().toUTCString() })
        .end(response.body);
    } catch (error) {
      serverResponse.destroy();
      if (!(error instanceof ConnectionReset)) throw error;
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
