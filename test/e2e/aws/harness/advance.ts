import { setTimeout } from 'node:timers/promises';
import { DAY, MINUTE } from '../../../../lib/core/dates.ts';
import type { FakeAccount } from './account.ts';
import { advanceClockTo, getVirtualTime } from './clock.ts';
import type { SandboxThread } from './thread.ts';

/** In virtual time. A run that takes longer is in an endless loop of trigger messages. */
const TIMEOUT_MS = 3 * DAY;
/** How far the clock may pass the end of a command's sleep while the stack has pending events. */
const MAX_COMMAND_DELAY_MS = MINUTE;

/**
 * Delivers queue messages to the functions until `isDone` returns true. Whenever every thread is sleeping, the virtual
 * clock advances to the next pending event, so that batching windows and message delays take no real time.
 */
export async function advanceUntil(
  account: FakeAccount,
  isDone: (isIdle: boolean) => boolean,
  commandThreads: Iterable<SandboxThread>,
) {
  const startedAt = getVirtualTime();
  for (;;) {
    const { lambda, eventSources } = account.deployment;
    lambda.enforceTimeouts();
    for (const eventSource of eventSources) {
      if (eventSource.getNextPollTime() <= getVirtualTime()) await eventSource.poll();
    }
    await setTimeout(3);

    const nextStackEventAt = Math.min(
      ...eventSources.map((eventSource) => eventSource.getNextPollTime()),
      ...lambda.activeExecutions.values().map(({ thread, deadline }) => Math.min(thread.sleepEndsAt, deadline)),
    );
    if (account.accessDenials.length > 0) {
      const messages = new Set(account.accessDenials.splice(0));
      throw new Error(`A grant is missing:\n${[...messages].join('\n')}`);
    }
    const isIdle = nextStackEventAt === Infinity;
    if (isDone(isIdle)) return;
    if (getVirtualTime() - startedAt > TIMEOUT_MS) {
      throw new Error(`The stack did not become idle within ${TIMEOUT_MS / DAY} days of virtual time.`);
    }

    // Without `commandDelayMs`, a polling command would limit each clock step to its poll interval.
    const commandDelayMs = isIdle ? 0 : MAX_COMMAND_DELAY_MS;
    const nextCommandEventAt = Math.min(...Array.from(commandThreads, (thread) => thread.sleepEndsAt));
    const nextEventAt = Math.min(nextStackEventAt, nextCommandEventAt + commandDelayMs);
    if (nextEventAt < Infinity && nextCommandEventAt > getVirtualTime()) advanceClockTo(nextEventAt);
  }
}
