// Parses the dates that users type in flags, the config, predicates and payloads.
import { addDays, addMonths, type DayRange, isDay } from './dates.ts';

const MONTH_PATTERN = /^(\d{4})[-/.](\d\d?)$/;
const MIDNIGHT_SUFFIX_PATTERN = /[T ]00:00(?::00(?:\.0+)?)?Z?$/;
/** A date without separators must be zero-padded, or the boundary between month and day would be ambiguous. */
const DAY_PATTERNS = [/^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/, /^(\d{4})(\d\d)(\d\d)$/];

export const DATE_FORMAT_FIX = 'Write it as YYYY-MM-DD. A whole month is YYYY-MM.';

const joinDateFields = (fields: string[]): string => fields.map((field) => field.padStart(2, '0')).join('-');

/**
 * Returns the days that `text` denotes: one day, or a whole month. Use `from` for a start and `to` for an end.
 * Returns undefined unless the year comes first, since any other field order is ambiguous.
 */
export function parseDateInput(text: string): DayRange | undefined {
  const trimmedText = text.trim();
  const monthMatch = MONTH_PATTERN.exec(trimmedText);
  if (monthMatch) {
    const from = joinDateFields([...monthMatch.slice(1), '1']);
    return isDay(from) ? { from, to: addDays(addMonths(from, 1), -1) } : undefined;
  }
  const dayText = trimmedText.replace(MIDNIGHT_SUFFIX_PATTERN, '');
  const dayMatch = DAY_PATTERNS.map((pattern) => pattern.exec(dayText)).find(Boolean);
  const day = joinDateFields(dayMatch?.slice(1) ?? []);
  return isDay(day) ? { from: day, to: day } : undefined;
}
