import type { Config } from '../config/schema.ts';
import type { StackOutputs } from '../runtimes/aws/names.ts';
import type { Alerts } from './alerts.ts';
import type { Archive } from './archive.ts';
import type { WorkQueue } from './queues.ts';

export interface StageProps {
  config: Config;
  /** The values that every function receives as environment variables. */
  environment: StackOutputs;
  archive: Archive;
  alerts: Alerts;
  runs: WorkQueue;
  /** Undefined if the stack has no warehouse. */
  deliveries: WorkQueue | undefined;
  /** The loader's queue. Undefined if the config has no webhook. */
  notifications: WorkQueue | undefined;
}
