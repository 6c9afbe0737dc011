// The fauxqs emulator for S3 and SQS, with IAM authorization added.
import { buildApp } from 'fauxqs';
import { buildArn, REGION } from '../../e2e/aws/harness/template.ts';
import type { Authorize } from './iam.ts';
import { AwsError, buildXmlResponse, getOperationName, type HttpRequest, type HttpResponse } from './protocol.ts';

const buildS3ErrorResponse = (code: string, message: string, status: number) =>
  buildXmlResponse('Error', { Code: code, Message: message }, status);

const omitHeaders = (headers: object, ...names: string[]) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)));

function getObjectAction({ method, url }: HttpRequest): string {
  if (method === 'PUT' || method === 'POST') return 's3:PutObject';
  if (method !== 'DELETE') return 's3:GetObject';
  return url.searchParams.has('uploadId') ? 's3:AbortMultipartUpload' : 's3:DeleteObject';
}

async function authorizeS3Request(request: HttpRequest, bucketArn: string, key: string, authorize: Authorize) {
  const { method, url, headers, body } = request;
  if (url.searchParams.has('delete')) {
    for (const [, deletedKey] of body.toString().matchAll(/<Key>(.*?)<\/Key>/g)) {
      await authorize('s3:DeleteObject', `${bucketArn}/${deletedKey}`);
    }
  } else if (key) {
    await authorize(getObjectAction(request), `${bucketArn}/${key}`);
    if (headers['if-match']) await authorize('s3:GetObject', `${bucketArn}/${key}`);
  } else {
    const action = method === 'PUT' ? 's3:CreateBucket' : 's3:ListBucket';
    await authorize(action, bucketArn, { 's3:prefix': url.searchParams.get('prefix') ?? '' });
  }
}

export async function startEmulator() {
  const app = await buildApp({ logger: false, defaultRegion: REGION, ordering: { seed: 1 } });

  async function forwardRequest({ method, url, headers, body }: HttpRequest): Promise<HttpResponse> {
    const response = await app.inject({
      method,
      url: url.pathname + url.search,
      headers: omitHeaders(headers, 'expect', 'transfer-encoding'),
      payload: body,
    });
    const responseHeaders = omitHeaders(response.headers, 'connection');
    return { status: response.statusCode, headers: responseHeaders, body: response.rawPayload };
  }

  async function getObject(bucket: string, key: string) {
    const response = await app.inject({ url: `/${bucket}/${key.split('/').map(encodeURIComponent).join('/')}` });
    return response.statusCode === 200 ? response.rawPayload : undefined;
  }

  return {
    getObject,
    putObject: (bucket: string, key: string, payload: Buffer) =>
      app.inject({
        method: 'PUT',
        url: `/${bucket}/${key}`,
        payload,
        headers: { 'content-type': 'application/octet-stream' },
      }),
    close: () => app.close(),
    createBucket: (name: string) => app.inject({ method: 'PUT', url: `/${name}` }),

    async handleS3Request(request: HttpRequest, authorize: Authorize) {
      const [, bucket, ...keySegments] = decodeURIComponent(request.url.pathname).split('/');
      const bucketArn = `arn:aws:s3:::${bucket}`;
      const key = keySegments.join('/');
      try {
        await authorizeS3Request(request, bucketArn, key, authorize);
        const response = await forwardRequest(request);
        // S3 returns 404 for a missing key only to a caller that has s3:ListBucket.
        if (response.status === 404) await authorize('s3:ListBucket', bucketArn);
        if (response.status === 412 && request.headers['if-match'] && !(await getObject(bucket!, key))) {
          return buildS3ErrorResponse('NoSuchKey', 'The key does not exist.', 404);
        }
        return response;
      } catch (error) {
        if (error instanceof AwsError) return buildS3ErrorResponse('AccessDenied', error.message, 403);
        throw error;
      }
    },

    async handleSqsRequest(request: HttpRequest, authorize: Authorize) {
      const queueName = JSON.parse(request.body.toString()).QueueUrl.split('/').at(-1);
      await authorize(`sqs:${getOperationName(request).replace(/Batch$/, '')}`, buildArn('sqs', queueName));
      return forwardRequest(request);
    },

    /** Skips authorization, for the calls that AWS services make themselves. */
    async callSqs(operation: string, input: object) {
      const headers = { 'x-amz-target': `AmazonSQS.${operation}`, 'content-type': 'application/x-amz-json-1.0' };
      const response = await app.inject({ method: 'POST', url: '/', headers, payload: JSON.stringify(input) });
      if (response.statusCode !== 200) throw new Error(`${operation} failed: ${response.body}`);
      return response.json();
    },
  };
}

export type Emulator = Awaited<ReturnType<typeof startEmulator>>;
