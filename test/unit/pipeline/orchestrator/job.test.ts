import { describe, expect, it } from 'vitest';
import { addUniqueFailure, computeJobStatus, createJob } from '../../../../lib/pipeline/orchestrator/job.ts';

const REQUEST = { runId: 'run', kind: 'sync', requestedAt: 1, filter: {}, accountIds: ['acme'] };
const FAILURE = { code: 'TransientError', message: 'Timed out.', fix: 'Run again.', property: 'a' };

describe('createJob', () => {
  it.each([
    { sourceNames: ['search-console'], expected: 'discovering' },
    { sourceNames: [], expected: 'extracting' },
  ])('starts in $expected with the sources $sourceNames', ({ sourceNames, expected }) => {
    expect(createJob(REQUEST, 'acme', sourceNames).phase).toBe(expected);
  });
});

describe('computeJobStatus', () => {
  it.each([
    { condition: 'there is no failure', job: { failures: [] }, expected: 'ok' },
    { condition: 'nothing succeeded', job: { propertyJobs: [{ outcome: 'failed' }] }, expected: 'failed' },
    { condition: 'a slice was delivered', job: { slices: 1 }, expected: 'partial' },
    { condition: 'a property succeeded', job: { propertyJobs: [{ outcome: 'ok' }] }, expected: 'partial' },
    { condition: 'a replay has a failure', job: { kind: 'replay' }, expected: 'partial' },
    { condition: 'the load failed', job: { slices: 1 }, hasLoadFailed: true, expected: 'failed' },
  ])('returns $expected when $condition', ({ job, hasLoadFailed, expected }) => {
    const failedJob = { ...createJob(REQUEST, 'acme', []), failures: [FAILURE] };

    expect(computeJobStatus({ ...failedJob, ...job }, { hasLoadFailed })).toBe(expected);
  });
});

describe('addUniqueFailure', () => {
  it.each([
    { difference: { table: 'other' }, expectedCount: 1 },
    { difference: { message: 'Forbidden.' }, expectedCount: 2 },
    { difference: { property: 'b' }, expectedCount: 2 },
  ])('leaves $expectedCount failures when the second differs by $difference', ({ difference, expectedCount }) => {
    const failures = [FAILURE];

    addUniqueFailure(failures, { ...FAILURE, ...difference });

    expect(failures).toHaveLength(expectedCount);
  });
});
