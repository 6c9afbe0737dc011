import { describe, expect, it } from 'vitest';
import { planTasks } from '../../../../lib/sources/bing/plan.ts';

const REQUESTED_AT = Date.parse('2026-11-20T14:00:00Z');

function planTotalsTasks(filter, reads = []) {
  const input = {
    requestedAt: REQUESTED_AT,
    identity: 'key',
    filter,
    runningTasks: [],
    getStreamIndex: () => ({ slices: {}, streamState: { reads } }),
  };
  return planTasks(input as never).filter(({ table }) => table === 'bing_totals');
}

const buildRead = (filter, readAt = REQUESTED_AT + 1000) => ({ ...planTotalsTasks(filter)[0].params.range, readAt });

describe('planTasks for Bing', () => {
  it.each([{ from: '2026-11-15' }, { to: '2026-11-15' }])('reads the whole window after a read of %o', (filter) => {
    const reads = [buildRead(filter)];

    const tasks = planTotalsTasks({}, reads);

    expect(tasks).toHaveLength(1);
    expect(tasks[0].days).toContain('2026-11-01');
    expect(tasks[0].days).toContain('2026-11-18');
    expect(tasks[0].params.concurrentReads).toEqual(reads);
    expect(planTotalsTasks(filter, reads)).toEqual([]);
  });

  it("skips a date range that a concurrent run's read contains", () => {
    expect(planTotalsTasks({ from: '2026-11-15' }, [buildRead({})])).toEqual([]);
  });

  it('discards reads from before the run request', () => {
    const tasks = planTotalsTasks({}, [buildRead({}, REQUESTED_AT - 1)]);

    expect(tasks.map(({ params }) => params.concurrentReads)).toEqual([[]]);
  });
});
