import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { main } from '../../lib/apps/cli/main.ts';
import { Simulator } from '../../simulator/index.ts';
import { createTemporaryDirectory } from './fixture.ts';

const CONSENT_URL_PATTERN = /http:\/\/127\S+\/auth\?\S+/;

function writeTextOrJson(path, content) {
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

/** Creates an empty directory and a simulator over HTTP, for the CLI in this process. Call it inside a test. */
export async function createInProcessCliFixture(simulatorSpec = {}) {
  const directory = createTemporaryDirectory();
  const externalDirectory = createTemporaryDirectory();
  const google = new Simulator(simulatorSpec);
  const server = await google.listen();
  vi.stubEnv('SEARCHLODE_GOOGLE_ENDPOINT', server.url);
  vi.stubEnv('SEARCHLODE_BING_ENDPOINT', server.url);
  onTestFinished(async () => {
    await server.close();
    vi.unstubAllEnvs();
  });
  const resolvePath = (name) => join(directory, name);

  const fixture = {
    directory,
    google,
    resolvePath,
    readFile: (name) => readFileSync(resolvePath(name), 'utf8'),
    writeFile: (name, content) => writeTextOrJson(resolvePath(name), content),
    /** Writes a file outside `directory`, and returns its path. */
    writeExternalFile: (name, content) => writeTextOrJson(join(externalDirectory, name), content),
    /** Acts as the browser for each consent URL that the CLI prints. A test may replace it. */
    openConsentUrl: (url: URL): Promise<unknown> => fetch(url),
    async runCli(...args) {
      const output = { stdout: '', stderr: '' };
      const browserRequests = [];
      const spies = ['stdout', 'stderr'].map((streamName) =>
        vi.spyOn(process[streamName], 'write').mockImplementation((chunk) => {
          const text = String(chunk);
          output[streamName] += text;
          const consentUrl = text.match(CONSENT_URL_PATTERN)?.[0];
          if (consentUrl) browserRequests.push(fixture.openConsentUrl(new URL(consentUrl)));
          return true;
        }),
      );
      const code = await main([...args, '--config', resolvePath('searchlode.yaml')]);
      for (const spy of spies) spy.mockRestore();
      await Promise.all(browserRequests);
      return { code, ...output };
    },
  };
  return fixture;
}
