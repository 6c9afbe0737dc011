import { expect, it, onTestFinished, vi } from 'vitest';
import { printResult } from '../../../lib/apps/cli/query-output.ts';

const columns = [
  { name: 'query', type: 'text' },
  { name: 'n', type: 'bigint' },
];

async function captureOutput(result, options, isTTY = false) {
  let text = '';
  const originalIsTTY = process.stdout.isTTY;
  process.stdout.isTTY = isTTY;
  onTestFinished(() => void (process.stdout.isTTY = originalIsTTY));
  const writeSpy = vi.spyOn(process.stdout, 'write').mockImplementation((chunk) => {
    text += chunk;
    return true;
  });
  await printResult(result, options).finally(() => writeSpy.mockRestore());
  return text;
}

it('escapes formulas in CSV text but not in numbers, and distinguishes NULL from empty text', async () => {
  const rows = [
    [
      ['=1+1', -5],
      ['+44 code', '-9007199254740993'],
    ],
    [],
    [
      ['-5', 0],
      ['', null],
      [null, 1],
      ['a,"b"\n', 2],
    ],
  ];

  expect(await captureOutput({ columns, rows }, { format: 'csv' })).toBe(
    `query,n\n'=1+1,-5\n'+44 code,-9007199254740993\n'-5,0\n"",\n,1\n"a,""b""\n",2\n`,
  );
});

it('prints one JSON array, with a suffix on a repeated column name', async () => {
  const repeatedColumns = [...columns, columns[1]];
  const text = await captureOutput(
    { columns: repeatedColumns, rows: [[['=1', 1, 2]], [], [['007', null, 3]]] },
    { format: 'json' },
  );

  expect(JSON.parse(text)).toEqual([
    { query: '=1', n: 1, n_2: 2 },
    { query: '007', n: null, n_2: 3 },
  ]);
});

it('prints an empty JSON array for a result without rows', async () => {
  expect(JSON.parse(await captureOutput({ columns, rows: [[]] }, { format: 'json' }))).toEqual([]);
});

it('aligns a table by the display width of its characters', async () => {
  const rows = [
    [
      ['テント', 1200],
      ['a\nb', null],
    ],
  ];

  expect((await captureOutput({ columns, rows }, {})).split('\n')).toEqual([
    'query      n',
    '------  ----',
    'テント  1200',
    'a\\nb    NULL',
    '',
  ]);
});

it('prints only the rows of a table if header is false', async () => {
  expect(await captureOutput({ columns, rows: [[['a', 1]]] }, { header: false })).toBe('a  1\n');
});

it.each(['table', 'csv', 'json'])('escapes control characters in %s output to a terminal', async (format) => {
  const text = await captureOutput({ columns, rows: [[['\u001B[2J\r\u009B\u202Ex', 1]]] }, { format }, true);

  expect(text).toContain(String.raw`\u001b[2J\r\u009b\u202ex`);
});
