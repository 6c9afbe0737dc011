import { deriveSeed } from './random.ts';

/** Encodes `offset` in a token that is valid only for the query identified by `queryKey`. */
export function encodePageToken(queryKey: string, offset: number): string {
  return Buffer.from(`${offset} ${deriveSeed(0, queryKey)}`).toString('base64url');
}

/** Returns the row offset in `token`: 0 if there is no token, and undefined if it was not issued for `queryKey`. */
export function decodePageToken(queryKey: string, token: unknown): number | undefined {
  if (token === undefined || token === '') return 0;
  if (typeof token !== 'string') return undefined;
  const offset = Number.parseInt(Buffer.from(token, 'base64url').toString());
  if (Number.isNaN(offset)) return undefined;
  return token === encodePageToken(queryKey, offset) ? offset : undefined;
}
