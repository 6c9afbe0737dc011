import { expect, it } from 'vitest';
import { appendAccount } from '../../../lib/apps/cli/setup/append-account.ts';
import { EXAMPLE_CONFIG } from '../../../lib/apps/cli/setup/config-template.ts';
import { parseConfig } from '../../../lib/config/parse.ts';
import { parseConfigYaml } from '../../../lib/config/yaml.ts';

const SETTINGS = { accountId: 'added', sites: ['sc-domain:added.example'] };
const FLOW_ACCOUNT = '{ id: 007, credentials: { file: a.json }, searchConsole: {} }';

const parseText = (text: string) => parseConfig(parseConfigYaml(text, 'config').input);

it.each([
  ['the generated config', EXAMPLE_CONFIG],
  ['CRLF and a byte order mark', `\uFEFF${EXAMPLE_CONFIG.replaceAll('\n', '\r\n')}`],
  ['an unindented list without a final line feed', `accounts:\n- ${FLOW_ACCOUNT} # first`],
  ['a flow list', `accounts: [${FLOW_ACCOUNT},] # all\nlocal: { directory: data }\n`],
  ['one flow account', `accounts: ${FLOW_ACCOUNT} # only\n`],
  [
    'one block account',
    'accounts:\n  id: 007 # only\n  credentials: { file: a.json }\n  searchConsole:\n# end\naws:\n',
  ],
  ['JSON', JSON.stringify({ accounts: [{ id: 'a', credentials: { file: 'a.json' }, searchConsole: {} }] }, null, 2)],
])('adds an account to %s, and keeps its comments and other values', (_, text) => {
  const updatedText = appendAccount(text, SETTINGS);

  const config = parseText(updatedText);
  expect(config.accounts.pop()).toMatchObject({ id: 'added', searchConsole: { sites: SETTINGS.sites } });
  expect(config).toEqual(parseText(text));
  for (const comment of text.match(/#.*/g) ?? []) expect(updatedText).toContain(comment);
});

it("inserts the account after the last one's comments, with the file's line ending", () => {
  const updatedText = appendAccount(EXAMPLE_CONFIG.replaceAll('\n', '\r\n'), SETTINGS);

  expect(updatedText).toContain('# googleAds: { customers: [123-456-7890] }\r\n  - id: added\r\n');
  expect(updatedText).not.toMatch(/[^\r]\n/);
});
