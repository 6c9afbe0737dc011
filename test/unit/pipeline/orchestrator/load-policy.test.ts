import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../../../lib/core/dates.ts';
import { isLoadDue } from '../../../../lib/pipeline/orchestrator/load-policy.ts';

describe('isLoadDue', () => {
  it.each([
    { isIdle: true, waitMinutes: [], hasNewDeliveries: false, expected: false },
    { isIdle: true, waitMinutes: [], hasNewDeliveries: true, expected: true },
    { isIdle: true, waitMinutes: [0], hasNewDeliveries: false, expected: true },
    { isIdle: false, waitMinutes: [], hasNewDeliveries: true, expected: false },
    { isIdle: false, waitMinutes: [4], hasNewDeliveries: true, expected: false },
    { isIdle: false, waitMinutes: [0, 5], hasNewDeliveries: false, expected: true },
  ])(
    'returns $expected for isIdle $isIdle, hasNewDeliveries $hasNewDeliveries and jobs waiting $waitMinutes minutes',
    ({ waitMinutes, expected, ...conditions }) => {
      const now = HOUR;
      const extractedJobs = waitMinutes.map((minutes) => ({ extractedAt: now - minutes * MINUTE }));

      expect(isLoadDue({ ...conditions, extractedJobs, now })).toBe(expected);
    },
  );
});
