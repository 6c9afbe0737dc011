import { expect, it } from 'vitest';
import { createBackpressure } from '../../../../lib/runtimes/local/backpressure.ts';

const MEGABYTE = new Uint8Array(1_000_000);

/** Fetches responses of the given sizes concurrently, and returns the sizes in order of completion. */
async function getCompletionOrder(...sizesMb) {
  const { fetch } = createBackpressure(
    async (sizeMb) => new Response(ReadableStream.from(Array.from({ length: Number(sizeMb) }, () => MEGABYTE))),
  );
  const completedSizesMb = [];
  await Promise.all(
    sizesMb.map(async (sizeMb) => {
      const response = await fetch(sizeMb);
      const body = await response.bytes();
      completedSizesMb.push(body.length / MEGABYTE.length);
    }),
  );
  return completedSizesMb;
}

it('reads responses oldest first, but does not queue an empty one', async () => {
  expect(await getCompletionOrder('9', '5', '2', '0')).toEqual([0, 9, 5, 2]);
});

it('preempts a response that exceeds its byte quantum', async () => {
  expect(await getCompletionOrder('40', '5')).toEqual([5, 40]);
});

it('preserves the status, the headers and a body stream error', async () => {
  const body = new ReadableStream({ pull: (controller) => controller.error(new Error('terminated')) });
  const { fetch } = createBackpressure(
    async () => new Response(body, { status: 429, headers: { 'retry-after': '3' } }),
  );
  const response = await fetch('');
  expect([response.status, response.headers.get('retry-after')]).toEqual([429, '3']);
  await expect(response.text()).rejects.toThrow('terminated');
});
