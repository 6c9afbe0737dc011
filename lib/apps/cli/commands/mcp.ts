import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { refreshAccountScope } from '../../../operations/refresh-account-scope.ts';
import { SharedReader } from '../../../operations/shared-reader.ts';
import { createMcpServer } from '../../mcp/server.ts';
import { type CommonOptions, openDeployment, selectAccounts } from '../options.ts';

export async function runCommand(options: CommonOptions & { account?: string }): Promise<void> {
  const { account: accountId } = options;
  const deployment = await openDeployment(options);
  selectAccounts(deployment.config, accountId);
  await refreshAccountScope(deployment, accountId);
  await using reader = new SharedReader(deployment);
  const stopSignal = Promise.race([once(process.stdin, 'end'), once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  const server = serveStdio(() => createMcpServer({ deployment, reader, accountId }));
  await stopSignal;
  await server.close();
}
