import { DAY_STATUSES } from '../../analytics/coverage.ts';
import { addDays } from '../../core/dates.ts';
import type { AnalysisRow } from '../dashboard/analysis-types.ts';
import type { StatusRange } from './model.ts';

/** Gives each day the worst status among its sites in `rows`, and merges equal consecutive days to keep the file small. */
export function buildStatusRanges(rows: AnalysisRow<'coverage'>[]): StatusRange[] {
  const rowsByDay = Map.groupBy(rows, ({ date }) => date);
  const ranges: StatusRange[] = [];
  for (const day of [...rowsByDay.keys()].toSorted()) {
    const dayRows = rowsByDay.get(day)!;
    const status = DAY_STATUSES.findLast((candidate) => dayRows.some((row) => row.status === candidate))!;
    const reports = [...new Set(dayRows.flatMap((row) => (row.status === status ? row.reports : [])))];
    const lastRange = ranges.at(-1);
    const isSameStatus = lastRange?.status === status && lastRange.reports.join() === reports.join();
    if (isSameStatus && addDays(lastRange.to, 1) === day) lastRange.to = day;
    else ranges.push({ from: day, to: day, status, reports });
  }
  return ranges;
}
