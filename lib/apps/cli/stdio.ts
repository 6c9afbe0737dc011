import { pipeline } from 'node:stream/promises';
import { hasErrorCode } from '../../core/errors.ts';

/** Writes to standard output with backpressure. Returns normally if the reader closes the pipe, as `head` does. */
export async function printOutput(chunks: Iterable<string> | AsyncIterable<string | Uint8Array>): Promise<void> {
  try {
    await pipeline(chunks, process.stdout, { end: false });
  } catch (error) {
    if (!hasErrorCode(error, 'EPIPE')) throw error;
  }
}

/** Writes one line to standard error. */
export function printMessage(message: string): void {
  process.stderr.write(`${message}\n`);
}
