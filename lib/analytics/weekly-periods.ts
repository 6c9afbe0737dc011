// Aligns a period with the weeks of a table whose rows are weekly, so that no week is split or counted as a day.
import { addDays, countDaysBetween, type Day, type DayRange } from '../core/dates.ts';
import { type Note, type Period, queryRows } from './analysis.ts';
import { getPrecedingWeeks, offsetRange, PERIOD_DAYS, type PeriodInput, resolvePeriod, YEAR_DAYS } from './periods.ts';
import type { Scope } from './scope.ts';
import { buildInCondition } from './sql.ts';
import { DAYS_PER_WEEK } from './statistics/daily-series.ts';
import type { FactTable } from './tables.ts';

/** Returns the last day on or before `day` that has the weekday of `weekEnd`. */
function floorToWeekEnd(day: Day, weekEnd: Day): Day {
  return addDays(weekEnd, Math.floor(countDaysBetween(weekEnd, day) / DAYS_PER_WEEK) * DAYS_PER_WEEK);
}

/** Returns the weeks that end within `range`, or else the week that contains it. */
function alignRange({ from, to }: DayRange, weekEnd: Day): DayRange {
  const firstWeekEnd = floorToWeekEnd(addDays(from, DAYS_PER_WEEK - 1), weekEnd);
  const lastWeekEnd = floorToWeekEnd(to, weekEnd);
  return {
    from: addDays(firstWeekEnd, 1 - DAYS_PER_WEEK),
    to: lastWeekEnd > firstWeekEnd ? lastWeekEnd : firstWeekEnd,
  };
}

/** `lastWeekEnd` is the date of the newest stored week. */
export function resolveWeeklyPeriod(input: PeriodInput, lastFinalDay: Day, lastWeekEnd: Day): Period {
  const period = resolvePeriod(input, lastFinalDay);
  const to = period.to < lastWeekEnd ? period.to : lastWeekEnd;
  const range = alignRange(input.from ? period : { from: addDays(to, 1 - PERIOD_DAYS), to }, lastWeekEnd);
  if (!period.previous) return { ...period, ...range };
  if (typeof input.compare === 'object')
    return { ...period, ...range, previous: alignRange(input.compare, lastWeekEnd) };
  const previous = input.compare === 'year' ? offsetRange(range, -YEAR_DAYS) : getPrecedingWeeks(range);
  return { ...period, ...range, previous };
}

/** Like `resolvePeriod`. For a weekly `table`, it runs one query and returns whole weeks. */
export async function loadTablePeriod(input: PeriodInput, scope: Scope, table: FactTable): Promise<Period> {
  if (!table.isWeekly) return resolvePeriod(input, scope.lastFinalDay);
  const { dialect, sites } = scope;
  const urls = sites.map(({ url }) => url);
  const [row] = await queryRows<{ week_end: Day }>(
    scope,
    `SELECT f.date AS week_end FROM ${dialect.qualifyTable(table.table)} AS f
WHERE ${buildInCondition(dialect, 'f.site_url', urls)} ORDER BY f.date DESC LIMIT 1`,
  );
  return resolveWeeklyPeriod(input, scope.lastFinalDay, row?.week_end ?? scope.lastFinalDay);
}

export function buildWeeklyNote({ table }: FactTable, { from, to }: DayRange): Note {
  return {
    code: 'weekly_rows',
    message: `${table} is weekly, so the figures cover the whole weeks from ${from} to ${to}. It has only each week's top values: an absent one may still have had traffic.`,
  };
}
