import { describe, expect, it } from 'vitest';
import { TransientError } from '../../../../lib/core/errors.ts';
import { fetchSingleDay } from '../../../../lib/sources/search-console/query/single-day.ts';

const date = '2026-11-16';
const controlTotal = { clicks: 3, impressions: 30 };

/** Each fetch serves two pages of one row. The first row has 1 click, and the second has the next of `clickCounts`. */
async function fetchClicks(clickCounts: number[]) {
  const buildRow = (key: string, clicks: number) => ({ keys: [date, key], clicks, impressions: 10 * clicks });
  const client = {
    query: { dimensions: ['date', 'country'] },
    controlQuery: { dimensions: ['date'] },
    dailyRowCap: 5000,
    async fetchRows({ query, startRow }) {
      if (query === client.controlQuery) return [{ keys: [date], ...controlTotal }];
      if (startRow === 0) return [buildRow('deu', 1)];
      return startRow === 1 ? [buildRow('usa', clickCounts.shift()!)] : [];
    },
  };
  const day = { date, isFresh: false, estimatedRowCount: 2 };
  const { rows, result } = await fetchSingleDay(client, day, async () => controlTotal);
  return { clicks: rows.map(({ clicks }) => clicks), result };
}

describe('fetchSingleDay, given pages that exceed the control total', () => {
  it('discards them if the next fetch matches the control total', async () => {
    expect(await fetchClicks([6, 2])).toEqual({ clicks: [1, 2], result: 'matched' });
  });

  it('returns them once two consecutive fetches agree', async () => {
    expect(await fetchClicks([6, 7, 7])).toEqual({ clicks: [1, 7], result: 'aboveControlTotal' });
  });

  it('throws a TransientError if no two consecutive fetches agree', async () => {
    await expect(fetchClicks([6, 7, 8, 9])).rejects.toThrow(TransientError);
  });
});
