import { expect, it } from 'vitest';
import { formatDay, listPacificHours, parseDay, subtractMonths, toLocalDay } from '../../../simulator/calendar.ts';

it.each(['2026-02-30', '2026-1-1', '9/1/2026', undefined])('parseDay returns NaN for %s', (date) => {
  expect(parseDay(date)).toBeNaN();
});

it.each([
  { date: '2026-09-15', monthCount: 16, expected: '2025-05-15' },
  { date: '2027-06-30', monthCount: 16, expected: '2026-02-28' },
  { date: '2027-03-31', monthCount: 37, expected: '2024-02-29' },
])('subtractMonths returns $expected for $monthCount months before $date', ({ date, monthCount, expected }) => {
  expect(formatDay(subtractMonths(parseDay(date), monthCount))).toBe(expected);
});

it.each([
  { time: '2026-07-01T06:59:59Z', timeZone: 'America/Los_Angeles', expected: '2026-06-30' },
  { time: '2026-07-01T07:00:00Z', timeZone: 'America/Los_Angeles', expected: '2026-07-01' },
  { time: '2026-12-01T07:00:00Z', timeZone: 'America/Los_Angeles', expected: '2026-11-30' },
  { time: '2026-07-01T18:15:00Z', timeZone: 'Asia/Kathmandu', expected: '2026-07-02' },
])('toLocalDay returns $expected for $time in $timeZone', ({ time, timeZone, expected }) => {
  expect(formatDay(toLocalDay(Date.parse(time), timeZone))).toBe(expected);
});

it.each([
  { date: '2026-03-08', expected: 23 },
  { date: '2026-07-01', expected: 24 },
  { date: '2026-11-01', expected: 25 },
])('listPacificHours returns $expected hours for $date', ({ date, expected }) => {
  expect(listPacificHours(parseDay(date), Infinity)).toHaveLength(expected);
});
