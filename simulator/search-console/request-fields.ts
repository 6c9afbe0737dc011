import { parseDay } from '../calendar.ts';
import { createBadRequestError } from '../http.ts';

export const DIMENSIONS = [
  'date',
  'hour',
  'page',
  'query',
  'country',
  'device',
  'searchAppearance',
  'brandedClassification',
] as const;

export type Dimension = (typeof DIMENSIONS)[number];

/** Converts `byPage` to `BY_PAGE`, the spelling in Google's error messages. */
export function toConstantCase(name: string): string {
  return name.replaceAll(/[A-Z]/g, '_$&').toUpperCase();
}

function normalizeEnumName(name: string): string {
  return name.replaceAll('_', '').toLowerCase();
}

/** Ignores letter case and underscores, because Google accepts both `byPage` and `BY_PAGE`. */
export function parseEnumField<T extends string>(value: unknown, allowedValues: readonly T[], fieldName: string): T {
  if (allowedValues.includes(value as T)) return value as T;
  if (typeof value === 'string') {
    const match = allowedValues.find((candidate) => normalizeEnumName(candidate) === normalizeEnumName(value));
    if (match) return match;
  }
  throw createBadRequestError(`Invalid value at '${fieldName}' (TYPE_ENUM), ${JSON.stringify(value)}`);
}

export function parseListField(value: unknown, fieldName: string): unknown[] {
  if (value === undefined || value === null) return [];
  if (!Array.isArray(value)) throw createBadRequestError(`Invalid value at '${fieldName}': expected a list.`);
  return value;
}

export function parseDateField(value: unknown, fieldName: string): number {
  if (value === undefined) throw createBadRequestError(`${fieldName} field is required.`);
  const day = parseDay(value);
  if (Number.isNaN(day)) throw createBadRequestError(`${JSON.stringify(value)} is not a valid date string.`);
  return day;
}

export function parseIntegerField(value: unknown, fieldName: string, minimum: number, maximum: number): number {
  const integer = Number(value);
  if (Number.isInteger(integer) && integer >= minimum && integer <= maximum) return integer;
  throw createBadRequestError(`${JSON.stringify(value)} is not a valid ${fieldName} value.`);
}
