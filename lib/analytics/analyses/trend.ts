import * as z from 'zod';
import { buildChoiceSchema } from '../../core/config-schemas.ts';
import {
  addDays,
  addMonths,
  countDaysBetween,
  type Day,
  type DayRange,
  intersectRanges,
  listDays,
} from '../../core/dates.ts';
import { defineAnalysis, paginateRows, type Period, queryRows } from '../analysis.ts';
import type { DaySelection } from '../coverage.ts';
import { buildFactsSubquery } from '../facts.ts';
import { buildInputSchema, comparisonShape, filterShape, scopeShape, unlimitedPaginationShape } from '../input.ts';
import { divideOrNull, nullableCount, nullableNumber, sumBy } from '../metrics.ts';
import { countMonthsBetween, getWeekStart, isWholeMonths, offsetRange } from '../periods.ts';
import { loadSelection, type Selection } from '../selection.ts';
import { buildSum } from '../sql.ts';

const INTERVALS = ['day', 'week', 'month'] as const;
type Interval = (typeof INTERVALS)[number];

interface DailyRow {
  date: Day;
  clicks: number;
  impressions: number;
  /** The impressions of the rows that have a position. */
  ranked_impressions: number;
  weighted_position: number | null;
}

const statusSchema = z.enum(['complete', 'incomplete', 'missing']);

const rowSchema = z.object({
  date: z.string().describe('The first day of the interval that is within the period.'),
  days: z.int(),
  status: statusSchema.describe('`incomplete` if a day of some site is unread, capped or partial. `missing` is a gap.'),
  clicks: nullableCount,
  impressions: nullableCount,
  ctr: nullableNumber,
  position: nullableNumber,
  previous_date: z.string().nullable(),
  previous_status: statusSchema.nullable(),
  previous_clicks: nullableCount,
  previous_impressions: nullableCount,
  previous_ctr: nullableNumber,
  previous_position: nullableNumber,
});

function listIntervals(range: DayRange, interval: Interval): DayRange[] {
  const getStart = { day: (day: Day) => day, week: getWeekStart, month: (day: Day) => day.slice(0, 7) }[interval];
  return [...Map.groupBy(listDays(range), getStart).values()].map((days) => ({ from: days[0]!, to: days.at(-1)! }));
}

/** `range` is aligned with the weeks of a weekly table, which need not start on a Monday. */
function listTableWeeks(range: DayRange): DayRange[] {
  const weekStarts = listDays(range).filter((_, index) => index % 7 === 0);
  return weekStarts.map((from) => ({ from, to: addDays(from, 6) }));
}

/** Returns the part of the previous period that corresponds to `range`, if there is one. */
function findPreviousInterval(period: Period, range: DayRange, interval: Interval): DayRange | undefined {
  const { previous } = period;
  if (!previous) return undefined;
  let counterpart = offsetRange(range, countDaysBetween(period.from, previous.from));
  if (interval === 'month' && isWholeMonths(period) && isWholeMonths(previous)) {
    const from = addMonths(range.from, countMonthsBetween(period.from, previous.from));
    counterpart = { from, to: addDays(addMonths(from, 1), -1) };
  }
  const overlap = intersectRanges(counterpart, previous);
  return overlap.from <= overlap.to ? overlap : undefined;
}

/** Returns the known days of `selections`, and whether every site that counts on each is complete. */
function collectKnownDays({ coverage, table }: Selection, selections: DaySelection[]): Map<Day, boolean> {
  const days = new Set(selections.flatMap((selection) => [...selection.values()].flat()));
  return new Map([...days].map((day) => [day, coverage.hasOnlyStatuses(['complete'], [table], day)]));
}

function summarizeInterval(range: DayRange, knownDays: Map<Day, boolean>, rowsByDay: Map<Day, DailyRow>) {
  const days = listDays(range);
  if (!days.some((day) => knownDays.has(day)))
    return { status: 'missing' as const, clicks: null, impressions: null, ctr: null, position: null };
  const sumColumn = (column: Exclude<keyof DailyRow, 'date'>) =>
    sumBy(days, (day) => rowsByDay.get(day)?.[column] ?? 0);
  const clicks = sumColumn('clicks');
  const impressions = sumColumn('impressions');
  return {
    status: days.every((day) => knownDays.get(day)) ? ('complete' as const) : ('incomplete' as const),
    clicks,
    impressions,
    ctr: divideOrNull(clicks, impressions),
    position: divideOrNull(sumColumn('weighted_position'), sumColumn('ranked_impressions')),
  };
}

export const trendAnalysis = defineAnalysis({
  name: 'trend',
  description:
    'Clicks, impressions, CTR and position by day, week or month, beside the period before. An unknown day is null.',
  inputSchema: buildInputSchema({
    ...scopeShape,
    ...comparisonShape,
    ...filterShape,
    ...unlimitedPaginationShape,
    interval: buildChoiceSchema(INTERVALS).default('day'),
  }),
  rowSchema,
  async execute(input, context) {
    const { dialect } = context;
    const selection = await loadSelection(input, context);
    const { scope, coverage, table, filters, period } = selection;
    const previousDays: DaySelection = period.previous ? coverage.selectKnownDays([table], period.previous) : new Map();
    const days = { period: selection.days.period, previous: previousDays };
    const dailyRows = await queryRows<DailyRow>(
      scope,
      `SELECT r.date AS "date", ${buildSum(dialect, 'r.clicks')} AS clicks, ${buildSum(dialect, 'r.impressions')} AS impressions,
  ${buildSum(dialect, 'r.impressions', 'r.weighted_position IS NOT NULL')} AS ranked_impressions, SUM(r.weighted_position) AS weighted_position
FROM ${buildFactsSubquery(scope, { table, filters, days })} AS r GROUP BY r.date`,
    );
    const rowsByDay = new Map(dailyRows.map((row) => [row.date, row]));
    const knownDays = collectKnownDays(selection, Object.values(days));
    const interval = table.isWeekly ? 'week' : input.interval;
    const ranges = table.isWeekly ? listTableWeeks(period) : listIntervals(period, interval);
    const rows = ranges.map((range) => {
      const previousRange = findPreviousInterval(period, range, interval);
      const previous = previousRange && summarizeInterval(previousRange, knownDays, rowsByDay);
      return {
        date: range.from,
        days: listDays(range).length,
        ...summarizeInterval(range, knownDays, rowsByDay),
        previous_date: previousRange?.from ?? null,
        previous_status: previous?.status ?? null,
        previous_clicks: previous?.clicks ?? null,
        previous_impressions: previous?.impressions ?? null,
        previous_ctr: previous?.ctr ?? null,
        previous_position: previous?.position ?? null,
      };
    });
    return { ...paginateRows(rows, input), ...selection.details };
  },
});
