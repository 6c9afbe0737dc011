import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const buildTestClientConfig = (endpoint) => ({
  endpoint,
  region: 'us-east-1',
  credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
});

/** `getResponse` returns `[status, body, headers]`, or undefined to drop the connection. */
export async function startStubServer(getResponse) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    requests.push({
      method,
      url,
      headers,
      operation: headers['x-amz-target']?.split('.')[1],
      body: await text(request),
    });
    const stubResponse = await getResponse(requests.at(-1), requests.length);
    if (!stubResponse) return request.socket.destroy();
    const [status, body, responseHeaders] = stubResponse;
    response.writeHead(status, responseHeaders).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  return { requests, endpoint, clientConfig: buildTestClientConfig(endpoint) };
}
