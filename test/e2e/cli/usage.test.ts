import { expect, it } from 'vitest';
import { createInProcessCliFixture } from '../../support/in-process-cli.ts';

it('prints its version', async () => {
  const fixture = await createInProcessCliFixture();

  expect(await fixture.runCli('--version')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^\d+\.\d+\.\d+/),
  });
});

it.each([
  ['snyc', 'fix: `searchlode --help` lists the commands.'],
  ['sql SELECT 1', 'fix: See `searchlode sql --help`. Put quotes around'],
  [
    'sync --from 01/12/2026',
    '--from "01/12/2026" is not a date.\nfix: Write it as YYYY-MM-DD. A whole month is YYYY-MM.',
  ],
])('exits with 2 and prints a fix for %s', async (commandLine, expectedMessage) => {
  const fixture = await createInProcessCliFixture();

  expect(await fixture.runCli(...commandLine.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(expectedMessage),
  });
});
