import type { Config } from '../config/schema.ts';
import type { Connector } from '../core/source.ts';
import { sourcePlugins } from '../sources/registry.ts';

export function createConnectors(config: Config): Connector[] {
  return sourcePlugins.map((plugin) => plugin.createConnector(config));
}
