// Schema builders and spelling suggestions that the config schemas share.
import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { DATE_FORMAT_FIX, parseDateInput } from './date-input.ts';
import type { DayRange } from './dates.ts';

const MAX_LISTED_PROPERTIES = 10;

export const normalizeName = (text: string): string => text.toLowerCase().replaceAll(/[^a-z0-9]/g, '');

/** Returns undefined if no choice is within a small edit distance of `input`. */
function findNearestChoice(input: string, choices: readonly string[]): string | undefined {
  if (choices.length === 0) return undefined;
  const normalizedInput = normalizeName(input);
  const nearestName = closest(normalizedInput, choices.map(normalizeName));
  const maxDistance = Math.max(2, nearestName.length / 3);
  if (distance(normalizedInput, nearestName) > maxDistance) return undefined;
  return choices.find((choice) => normalizeName(choice) === nearestName);
}

/** Returns the sentence that follows an error message about the unknown name `input`. */
export function suggestChoice(input: string, choices: readonly string[]): string {
  const nearestChoice = findNearestChoice(input, choices);
  return nearestChoice ? `Did you mean "${nearestChoice}"?` : `Choose from: ${choices.join(', ')}.`;
}

/** Builds an object schema that rejects unknown keys and suggests the nearest valid one. */
export const buildStrictObject = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => `unknown key "${key}". ${suggestChoice(key, Object.keys(shape))}`).join(' ')
        : undefined,
  });

/** Builds a schema that accepts one of `choices`, ignoring letter case and punctuation. */
export function buildChoiceSchema<const Choice extends string>(choices: readonly Choice[]) {
  function toCanonicalChoice(value: Choice): Choice {
    if (typeof value !== 'string') return value;
    return choices.find((choice) => normalizeName(choice) === normalizeName(value)) ?? value;
  }
  const enumSchema = z.enum(choices, {
    error: ({ input }) => `unknown value "${String(input)}". ${suggestChoice(String(input), choices)}`,
  });
  return z.preprocess(toCanonicalChoice, enumSchema);
}

/** Also accepts a number, because YAML and JSON parse unquoted digits as one. */
export const textSchema = z.union([z.string().trim().min(1), z.number().transform(String)], {
  error: ({ input }) => (input === undefined ? 'is missing.' : 'must be text.'),
});

const buildDaySchema = (bound: keyof DayRange) =>
  textSchema
    .refine(parseDateInput, { error: ({ input }) => `"${String(input)}" is not a date. ${DATE_FORMAT_FIX}` })
    .transform((text) => parseDateInput(text)![bound]);

/** A day. A month, such as `2026-12`, means its first day. */
export const daySchema = buildDaySchema('from');

/** The last day of a range. A month means its last day. */
export const endDaySchema = buildDaySchema('to');

/** Builds an array schema that also accepts a single item, as an array of one. */
export const buildListSchema = <Item extends z.ZodType>(itemSchema: Item) =>
  z.preprocess(
    (value: z.input<Item> | readonly z.input<Item>[]) =>
      value === undefined || Array.isArray(value) ? value : [value],
    z.array(itemSchema),
  );

/** A name that becomes part of a table or file name. PostgreSQL-based tools truncate identifiers at 63 bytes. */
export const nameSchema = z
  .string()
  .regex(/^[a-z][a-z0-9_]{0,47}$/, 'use up to 48 lower-case letters, digits and _, starting with a letter.');

export const secretRefSchema = buildStrictObject({ file: textSchema.optional(), secret: textSchema.optional() }).refine(
  ({ file, secret }) => file ?? secret,
  'give `file` (for this computer), `secret` (for AWS) or both.',
);

/** Ignores the parts that users often omit: any scheme, `www.` and the trailing slash. */
const normalizePropertyName = (property: string): string =>
  normalizeName(property.replace(/^[a-z-]+:(\/\/)?/i, '').replace(/^www\./i, ''));

function findSimilarProperties(input: string, properties: readonly string[]): string[] {
  const normalizedInput = normalizePropertyName(input);
  const equivalentProperties = properties.filter((property) => normalizePropertyName(property) === normalizedInput);
  if (equivalentProperties.length > 0) return equivalentProperties;
  const nearestProperty = findNearestChoice(input, properties);
  return nearestProperty === undefined ? [] : [nearestProperty];
}

/** Returns a question that names the `properties` that resemble `input`, or undefined if none does. */
export function suggestSimilarProperty(input: string, properties: readonly string[]): string | undefined {
  const quotedSuggestions = findSimilarProperties(input, properties).map((property) => `"${property}"`);
  return quotedSuggestions.length > 0 ? `Did you mean ${quotedSuggestions.join(' or ')}?` : undefined;
}

/** Returns the sentence that follows an error message about the unknown property `input`. */
export function suggestProperty(input: string, properties: readonly string[]): string {
  if (properties.length === 0) return 'Check its spelling.';
  const suggestion = suggestSimilarProperty(input, properties);
  if (suggestion) return suggestion;
  const omittedCount = properties.length - MAX_LISTED_PROPERTIES;
  const suffix = omittedCount > 0 ? ` and ${omittedCount} more` : '';
  return `Choose from: ${properties.slice(0, MAX_LISTED_PROPERTIES).join(', ')}${suffix}.`;
}
