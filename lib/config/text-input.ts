import { UsageError } from '../core/errors.ts';

/** Decodes UTF-8 and removes a byte order mark. Throws a `UsageError` that names `displayName` for any other encoding. */
export function decodeText(bytes: Uint8Array, displayName: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(`${displayName} is not UTF-8 text.`, 'Save it again with the encoding UTF-8.');
  }
}
