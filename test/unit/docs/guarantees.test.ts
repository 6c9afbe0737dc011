import { existsSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

const guaranteeNumbers = readFileSync('docs/guarantees.md', 'utf8').match(/^\d+(?=\. \*\*)/gm);
const testingLines = readFileSync('docs/testing.md', 'utf8').split('\n');

it.each(guaranteeNumbers)('cites existing test files for guarantee %s', (guaranteeNumber) => {
  const tableRow = testingLines.find((line) => line.startsWith(`| ${guaranteeNumber}. `));
  const citedFiles = tableRow.match(/[\w/.-]+\.ts/g);

  expect(citedFiles.filter((file) => !existsSync(`test/${file}`))).toEqual([]);
});
