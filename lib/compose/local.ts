import { join } from 'node:path';
import type { Config } from '../config/schema.ts';
import { systemClock } from '../core/clock.ts';
import type { SourceDependencies } from '../core/source.ts';
import type { Deployment } from '../operations/deployment.ts';
import { fileSecrets } from '../runtimes/local/secrets.ts';
import { FileSystemStore } from '../runtimes/local/store.ts';
import { createProviderFetch } from '../sources/endpoints.ts';
import { createDuckdbWarehouse } from '../warehouses/duckdb/index.ts';
import { createWarehouse } from '../warehouses/registry.ts';
import { renderReport } from './report-renderer.ts';
import { createConnectors } from './sources.ts';

/** Creates the deployment in `config.local.directory`. The pipeline is imported when a run starts, so that `sql` starts fast. */
export function createLocalDeployment(
  config: Config,
  env: NodeJS.ProcessEnv,
  overrides: Partial<SourceDependencies> = {},
): Deployment {
  const { secrets = fileSecrets, clock = systemClock, fetch = createProviderFetch(env) } = overrides;
  const { directory } = config.local;
  const store = new FileSystemStore(directory);
  const warehouse = createWarehouse(config, { store, secrets, clock }, () =>
    createDuckdbWarehouse({ file: join(directory, 'warehouse.duckdb'), store, clock }),
  );

  async function runWithLock<T>(operation: () => Promise<T>): Promise<T> {
    const { withDirectoryLock } = await import('../runtimes/local/lock.ts');
    return withDirectoryLock(directory, clock, async () => {
      await store.deleteTemporaryFiles();
      return operation();
    });
  }

  const deployment: Deployment = {
    config,
    sources: createConnectors(config),
    store,
    warehouse,
    secrets,
    clock,
    fetch,
    renderReport,
    async run(kind, filter, options) {
      const { runInProcess } = await import('./in-process.ts');
      return runWithLock(() => runInProcess(deployment, kind, filter, options));
    },
    async withLease(operation) {
      const { withRunLease } = await import('../storage/run-state.ts');
      return runWithLock(() => withRunLease({ store, clock, exclusive: true }, operation));
    },
  };
  return deployment;
}
