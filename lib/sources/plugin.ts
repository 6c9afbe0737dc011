import type * as z from 'zod';
import type { Connector } from '../core/source.ts';
import type { SourceState } from '../core/task.ts';
import { type StateSchema, withStoredState } from './state-boundary.ts';

/**
 * Everything that the rest of the program needs to know about a source. `Config` is the part of the config it reads.
 * @public The emitted declarations of each plugin name this type.
 */
export interface SourcePlugin<
  ConfigKey extends string,
  SettingsSchema extends z.ZodType,
  ReportSchema extends z.ZodType,
  Config,
  SourceConnector,
> {
  /** The key of an account under which the source's settings are. */
  configKey: ConfigKey;
  /** Validates the value of `configKey`. */
  configSchema: SettingsSchema;
  /** Describes `configKey` in the JSON Schema. */
  description: string;
  /** Present if the source signs in with the account's Google `credentials`. */
  accountCredentials?: {
    /** The setting that lists properties. It is required when accounts share a login. */
    propertyListKey: string;
  };
  /** Whether its settings have a secret, `apiKey`, which `searchlode auth --api-key` saves. */
  hasApiKey?: true;
  /** For a provider other than Google: its host, and the environment variable that redirects it to a simulator. */
  endpoint?: { hostname: string; variable: string };
  /** Present if the source accepts entries of `customReports`. */
  customReports?: {
    schema: ReportSchema;
    /** Whether an unvalidated entry is meant for this source. One source omits it, and gets the remaining entries. */
    matches?: (report: unknown) => boolean;
  };
  /** Checks the rules that span several keys. Returns each violation as `path: problem`. */
  validateConfig: (config: Config) => string[];
  createConnector: (config: Config) => SourceConnector;
}

/**
 * Returns the plugin in the form that the registry lists: its connector takes and returns state in the stored form, and
 * converts it with `stateSchema`.
 */
export function defineSourcePlugin<
  const ConfigKey extends string,
  SettingsSchema extends z.ZodType,
  Config,
  Params,
  State extends SourceState,
  DiscoveryParams,
  ReportSchema extends z.ZodType = never,
>(
  plugin: SourcePlugin<ConfigKey, SettingsSchema, ReportSchema, Config, Connector<Params, State, DiscoveryParams>> & {
    stateSchema: StateSchema<NoInfer<State>>;
  },
): SourcePlugin<ConfigKey, SettingsSchema, NoInfer<ReportSchema>, Config, Connector> {
  return {
    ...plugin,
    createConnector: (config) => withStoredState(plugin.createConnector(config), plugin.stateSchema),
  };
}
