import { expect, it } from 'vitest';
import { parseBingDate } from '../../../../lib/sources/bing/rows.ts';

it.each([
  ['/Date(1728975600000-0700)/', '2024-10-15'],
  ['/Date(1728975600000)/', '2024-10-15'],
  ['/Date(1728975600000-0800)/', '2024-10-15'],
  ['/Date(1728950400000)/', '2024-10-15'],
  ['/Date(1728930600000+0530)/', '2024-10-15'],
])('parses %s as %s', (text, expected) => {
  expect(parseBingDate(text)).toBe(expected);
});
