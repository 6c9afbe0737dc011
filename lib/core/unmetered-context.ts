import type { ExtractContext, SourceDependencies } from './source.ts';

/** Returns a context with no request budget and no deadline, for calls outside a run. */
export function createUnmeteredContext({ secrets, clock, fetch }: SourceDependencies): ExtractContext {
  return { secrets, clock, fetch, consumeRequest: () => undefined, signal: new AbortController().signal };
}
