import type { Failure } from './errors.ts';
import type { Completion, Progress } from './run.ts';
import type { PropertyHealth } from './property-health.ts';

/**
 * An event that the runtime displays, logs or counts. On AWS, `kind` is the log message, so its values are public. No
 * event contains a secret.
 */
type PipelineEvent =
  | { kind: 'progress'; progress: Progress }
  | { kind: 'retry'; failure: Failure }
  | { kind: 'failure'; accountId: string; failure: Failure }
  | { kind: 'health'; accountId: string; property: string; health: PropertyHealth }
  | { kind: 'loaded'; table: string; deliveries: number; rows: number }
  // A delivery was quarantined.
  | { kind: 'parked'; key: string; failure: Failure }
  | { kind: 'warehouse-error'; failure: Failure }
  | { kind: 'warehouse-replaced' }
  | { kind: 'notification-error'; failure: Failure }
  | { kind: 'completed'; completion: Completion };

export type EmitEvent = (event: PipelineEvent) => void;
