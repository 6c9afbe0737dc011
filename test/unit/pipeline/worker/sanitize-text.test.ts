import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sanitizeText } from '../../../../lib/pipeline/worker/sanitize-text.ts';

const MAX_BYTES = 32;

const textArbitrary = fc.string({
  unit: fc.constantFrom('a', ' ', 'é', '⛺', '🏕', '\0', '\uD83C', '\uDFD5', '\\'),
  maxLength: 40,
});

const assertForAnyText = (assertion) => fc.assert(fc.property(textArbitrary, assertion), { seed: 1, numRuns: 500 });

const isStorable = (text) => text.isWellFormed() && !text.includes('\0') && Buffer.byteLength(text) <= MAX_BYTES;

describe('sanitizeText', () => {
  it('returns well-formed text without NUL that fits in maxBytes, for any input', async () => {
    await assertForAnyText((text) => {
      expect(isStorable(sanitizeText(text, MAX_BYTES))).toBe(true);
    });
  });

  it('changes the text only if it is not storable', async () => {
    await assertForAnyText((text) => {
      expect(sanitizeText(text, MAX_BYTES) === text).toBe(isStorable(text));
    });
  });

  it('returns distinct values for overlong texts with a common prefix', () => {
    const prefix = 'a'.repeat(50);

    expect(sanitizeText(`${prefix}1`, MAX_BYTES)).not.toBe(sanitizeText(`${prefix}2`, MAX_BYTES));
  });
});
