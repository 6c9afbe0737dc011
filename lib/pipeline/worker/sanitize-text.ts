import { computeShortHash } from '../../core/archive.ts';

const HASH_LENGTH = 8;
const SUFFIX_BYTES = Buffer.byteLength('…') + HASH_LENGTH;

/** The most UTF-8 bytes that one UTF-16 code unit can need. */
export const MAX_BYTES_PER_CODE_UNIT = 3;

function replaceInvalidCharacters(text: string): string {
  if (!text.includes('\0') && text.isWellFormed()) return text;
  return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

/**
 * Makes `text` storable in every warehouse: NUL and lone surrogates become U+FFFD, and a value longer than `maxBytes`
 * is truncated. A truncated value ends in a hash of the full text, so values with a common prefix remain distinct.
 */
export function sanitizeText(text: string, maxBytes: number): string {
  const validText = replaceInvalidCharacters(text);
  if (validText.length * MAX_BYTES_PER_CODE_UNIT <= maxBytes) return validText;
  if (Buffer.byteLength(validText) <= maxBytes) return validText;
  const { read: prefixLength } = new TextEncoder().encodeInto(validText, new Uint8Array(maxBytes - SUFFIX_BYTES));
  return `${validText.slice(0, prefixLength)}…${computeShortHash(validText).slice(0, HASH_LENGTH)}`;
}
