import { expect, it } from 'vitest';
import { PLANS, simulateSequentialAdsPlan, simulatePlan } from './baselines.ts';

const buildProfile = (dailyRowCounts, type = 'web', dimensions = ['query']) => ({ type, dimensions, dailyRowCounts });

it('requests pages sequentially until a short page, and counts load units for each page', () => {
  const profiles = [buildProfile([4000, 4000, 2000], 'web', ['page', 'query'])];

  expect(simulatePlan(profiles, PLANS.airbyte)).toEqual({
    seconds: (3 * 306 + 1200) / 1000,
    requests: 3,
    loadUnits: 36,
  });
});

it('requests a final empty page only when readsToEmptyPage is set', () => {
  const profiles = [buildProfile([100, 0])];

  expect([PLANS.dayByDay, PLANS.dayByDayToEmpty].map((plan) => simulatePlan(profiles, plan).requests)).toEqual([2, 3]);
});

it('requests only the search types that each plan includes', () => {
  const profiles = [
    buildProfile([1]),
    buildProfile([0], 'video'),
    buildProfile([0], 'news'),
    buildProfile([0], 'webMultimodal'),
  ];

  expect([PLANS.airbyte, PLANS.singer, PLANS.dayByDay].map((plan) => simulatePlan(profiles, plan).requests)).toEqual([
    3, 2, 1,
  ]);
});

it('delays request 1,201 until one minute after the first request', () => {
  const computeSeconds = (windows) => simulatePlan([buildProfile(Array(windows * 3).fill(0))], PLANS.airbyte).seconds;

  expect(computeSeconds(1200)).toBeCloseTo((1200 / 40) * 0.306);
  expect(computeSeconds(1201)).toBeCloseTo(60.306);
});

it('sums the latencies of sequential Ads requests', () => {
  expect(simulateSequentialAdsPlan([0, 20_000])).toMatchObject({ seconds: 3, requests: 2 });
});
