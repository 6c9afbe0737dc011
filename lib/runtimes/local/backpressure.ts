// In-process workers share one event loop with the loader. Without backpressure they would parse every received
// response before any file is written or any statement is sent, so rows would accumulate in memory until the end.
import type { Fetch } from '../../core/ports.ts';

/** A response up to this size, such as a token or a probe, does not queue behind large ones. */
const UNTHROTTLED_BYTES = 64_000;
/** After each quantum a response moves to the end of the queue, so that no other connection times out unread. */
const QUANTUM_BYTES = 16_000_000;
/** Lower values resume first. Responses count up from 1, so writing rows precedes reading more of them. */
const WRITER_PRIORITY = 0;

interface Backpressure {
  /** Resolves in a later event loop iteration, before any queued response. */
  yieldControl: () => Promise<void>;
  /** Like the wrapped `fetch`, but response bodies are read oldest first. */
  fetch: Fetch;
}

/** Resumes one waiter in each event loop iteration, in order of priority. */
export function createBackpressure(fetch: Fetch): Backpressure {
  const waiters: { priority: number; resume: () => void }[] = [];
  let lastPriority = WRITER_PRIORITY;

  function resumeNextWaiter(): void {
    waiters.shift()?.resume();
    if (waiters.length > 0) setImmediate(resumeNextWaiter);
  }

  function enqueueWaiter(priority: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    if (waiters.length === 0) setImmediate(resumeNextWaiter);
    const insertionIndex = waiters.findLastIndex((waiter) => waiter.priority <= priority) + 1;
    waiters.splice(insertionIndex, 0, { priority, resume: resolve });
    return promise;
  }

  function allocatePriority(): number {
    lastPriority += 1;
    return lastPriority;
  }

  /** While `transform` waits, unread bytes stay in the socket's buffers and not on the heap. */
  function createThrottledStream(): TransformStream<Uint8Array, Uint8Array> {
    let priority = allocatePriority();
    let byteCount = 0;
    let quantumEndOffset = QUANTUM_BYTES;
    return new TransformStream({
      async transform(chunk, controller) {
        byteCount += chunk.length;
        if (byteCount > quantumEndOffset) {
          priority = allocatePriority();
          quantumEndOffset += QUANTUM_BYTES;
        }
        if (byteCount > UNTHROTTLED_BYTES) await enqueueWaiter(priority);
        controller.enqueue(chunk);
      },
    });
  }

  return {
    yieldControl: () => enqueueWaiter(WRITER_PRIORITY),
    async fetch(url, init) {
      const response = await fetch(url, init);
      return new Response(response.body?.pipeThrough(createThrottledStream()), response);
    },
  };
}
