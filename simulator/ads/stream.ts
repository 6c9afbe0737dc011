import { ApiError } from '../http.ts';
import type { ApiResponse } from '../http.ts';
import { buildPageBody, sliceRows } from '../row-buffer.ts';
import type { RowBuffer } from '../row-buffer.ts';
import { createAdsError } from './errors.ts';

/** Rows per page of `search`, and per batch of `searchStream`. */
export const BATCH_SIZE = 10_000;

/** Yields at least one batch, which is empty if there are no rows. */
function* splitIntoBatches(buffers: Iterable<RowBuffer>): Generator<RowBuffer[]> {
  let batch: RowBuffer[] = [];
  let remainingCount = BATCH_SIZE;
  for (let buffer of buffers) {
    while (buffer.rowCount > 0) {
      if (remainingCount === 0) {
        yield batch;
        batch = [];
        remainingCount = BATCH_SIZE;
      }
      const slice = sliceRows(buffer, 0, Math.min(remainingCount, buffer.rowCount));
      batch.push(slice);
      buffer = { bytes: buffer.bytes.subarray(slice.bytes.length), rowCount: buffer.rowCount - slice.rowCount };
      remainingCount -= slice.rowCount;
    }
  }
  yield batch;
}

/** Yields the body of `searchStream`: a JSON array of batches, followed by an error object if `endsWithError`. */
export function* generateStreamBody(
  buffers: Iterable<RowBuffer>,
  trailingFields: object,
  endsWithError: boolean,
): Generator<Buffer> {
  let separator = '[';
  for (const batch of splitIntoBatches(buffers)) {
    yield Buffer.concat([Buffer.from(separator), ...buildPageBody('results', batch, trailingFields)]);
    separator = '\n,\n';
  }
  if (endsWithError) {
    const error = createAdsError(500, { internalError: 'TRANSIENT_ERROR' }, 'A transient internal error has occurred.');
    yield Buffer.from(separator + error.message);
  }
  yield Buffer.from('\n]');
}

/** `searchStream` also wraps its error objects in a JSON array, except for the HTML 404. */
export function wrapErrorsInArray(handleRequest: () => ApiResponse): ApiResponse {
  try {
    return handleRequest();
  } catch (error) {
    if (!(error instanceof ApiError) || error.response.status === 404) throw error;
    return { ...error.response, body: [Buffer.from(`[${error.message}]`)] };
  }
}
