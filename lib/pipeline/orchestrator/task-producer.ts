export type DispatchResult =
  | { kind: 'dispatched' }
  /** `readyAt` is Infinity if no task can start before a running task finishes, or if there is no task to start. */
  | { kind: 'waiting'; readyAt: number };

export interface TaskProducer {
  /** Whether the producer has no running task and will start no more. */
  readonly isFinished: boolean;
  /** Starts at most one task. */
  tryDispatch(now: number): DispatchResult;
}
