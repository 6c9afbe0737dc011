// Selects the warehouse, for the local runtime and for AWS. To add a warehouse, add its plugin to WAREHOUSE_PLUGINS.
//
// DuckDB and Redshift are not listed. Each is the default of one runtime, which passes it to `createWarehouse`. That
// keeps DuckDB's native module out of the Lambda bundles, and the AWS SDK out of local commands.
import type * as z from 'zod';
import type { SecretRef } from '../core/ports.ts';
import type { Warehouse, WarehouseDependencies, WarehousePlugin } from '../core/warehouse.ts';
import { clickhousePlugin } from './clickhouse/index.ts';
import { postgresPlugin } from './postgres/index.ts';

const WAREHOUSE_PLUGINS = [clickhousePlugin, postgresPlugin] as const;

type RegisteredPlugin = (typeof WAREHOUSE_PLUGINS)[number];
type WarehouseConfigShape = { [Plugin in RegisteredPlugin as Plugin['name']]: z.ZodOptional<Plugin['configSchema']> };
type WarehouseConfigs = z.output<z.ZodObject<WarehouseConfigShape>>;

/** One optional top-level key of the config schema for each plugin. */
export const warehouseConfigShape = Object.fromEntries(
  WAREHOUSE_PLUGINS.map(({ name, description, configSchema }) => [name, configSchema.optional().describe(description)]),
) as WarehouseConfigShape;

/** Returns the top-level keys of `config` that select a warehouse. A valid config has at most one. */
export const listWarehouseKeys = (config: WarehouseConfigs): string[] =>
  WAREHOUSE_PLUGINS.map(({ name }) => name).filter((name) => config[name] !== undefined);

export interface SelectedWarehouse {
  /** The top-level config key. */
  name: string;
  /** Indexed by their key under `name`. */
  secretRefs: Record<string, SecretRef>;
  createWarehouse(dependencies: WarehouseDependencies): Warehouse;
}

/** Returns the plugin warehouse that `config` selects, or undefined if the runtime's default applies. */
export function selectWarehouse(config: WarehouseConfigs): SelectedWarehouse | undefined {
  const plugin: WarehousePlugin<unknown, RegisteredPlugin['name']> | undefined = WAREHOUSE_PLUGINS.find(
    ({ name }) => config[name] !== undefined,
  );
  if (!plugin) return undefined;
  const pluginConfig = config[plugin.name];
  return {
    name: plugin.name,
    secretRefs: plugin.getSecretRefs(pluginConfig),
    createWarehouse: (dependencies) => plugin.createWarehouse(pluginConfig, dependencies),
  };
}

/** Creates the plugin warehouse that `config` selects. If it selects none, returns the result of `createDefault`. */
export function createWarehouse<T extends Warehouse | undefined>(
  config: WarehouseConfigs,
  dependencies: WarehouseDependencies,
  createDefault: () => T,
): Warehouse | T {
  return selectWarehouse(config)?.createWarehouse(dependencies) ?? createDefault();
}
