import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { DAY, listDays } from '../../lib/core/dates.ts';
import { Oracle } from './oracle.ts';
import { FIRST_RECENT_DAY, START_TIME } from './scenario.ts';

const DAYS = listDays({ from: FIRST_RECENT_DAY, to: '2026-11-19' });

/** Each item of `deliveries` has the impressions of every day of DAYS. */
function listViolations(deliveries: number[][]) {
  let now = START_TIME;
  const objects = new Map();
  const oracle = new Oracle({
    google: { dates: { oldest: '2025-07-20', lastFinal: DAYS.at(-1) }, faults: {}, getExpectedRows: () => [] },
    clock: { now: () => now },
    store: { objects },
    streams: [{ table: 'gsc_totals', site: 'site', dimensions: [] }],
    expiringDays: [],
  });
  oracle.recordServedData();
  for (const impressions of deliveries) {
    now += DAY;
    const lines = DAYS.map((date, i) => JSON.stringify({ date, impressions: impressions[i] }));
    objects.set('rows.gz', { body: gzipSync(lines.join('\n')) });
    const stream = { table: 'gsc_totals', property: 'site', variant: 'web' };
    const slices = DAYS.map((date) => ({ date, status: 'partial' }));
    const delivery = { ...stream, version: `2-${now}000-000000`, files: ['rows.gz'], slices };
    oracle.checkPut(`archive/deliveries/${now}`, Buffer.from(JSON.stringify(delivery)));
  }
  return oracle.violations;
}

it.each([
  { lastDayImpressions: 100, expected: [] },
  { lastDayImpressions: 80, expected: [expect.stringContaining('8 days each lost over 10%')] },
])(
  'counts shrunk days after a whole delivery whose last day has $lastDayImpressions impressions',
  ({ lastDayImpressions, expected }) => {
    const violations = listViolations([
      [100, 100, 100, 100, 100, 100, 100, 100],
      [100, 80, 80, 80, 80, 80, 80, 80],
      [80, 80, 80, 80, 80, 80, 80, lastDayImpressions],
    ]);

    expect(violations.slice(0, 1)).toEqual(expected);
  },
);
