// The parts from which each analysis builds its input schema.
import * as z from 'zod';
import { buildChoiceSchema, buildStrictObject, daySchema, endDaySchema, textSchema } from '../core/config-schemas.ts';
import { ANALYSIS_PARAMETERS } from './parameters.ts';
import { comparisonSchema } from './periods.ts';

const DEFAULT_ROW_LIMIT = 50;
export const MAX_ROW_LIMIT = 1_000_000;
const MAX_SEARCH_LENGTH = 1000;

type InputShape = Partial<Record<keyof typeof ANALYSIS_PARAMETERS, z.ZodType>>;

/** Builds a strict object schema, and describes each key with the help text of its flag. */
export function buildInputSchema<Shape extends InputShape & z.ZodRawShape>(shape: Shape) {
  const entries = Object.entries(ANALYSIS_PARAMETERS).flatMap(([name, { description }]) => {
    const schema = shape[name] as z.ZodType | undefined;
    return schema ? [[name, schema.describe(description)]] : [];
  });
  return buildStrictObject(Object.fromEntries(entries) as Shape);
}

function buildCountSchema(min: number, max: number) {
  const error = `must be a whole number from ${min} to ${max}.`;
  return z.coerce.number({ error }).int({ error }).min(min, { error }).max(max, { error });
}

export const scopeShape = {
  account: textSchema.optional(),
  site: textSchema.optional(),
  type: textSchema.default('web'),
};

export const rangeShape = { from: daySchema.optional(), to: endDaySchema.optional() };

export const comparisonShape = { ...rangeShape, compare: comparisonSchema.prefault('previous') };

export const filterShape = {
  where: z.string().optional(),
  brand: buildChoiceSchema(['brand', 'non_brand']).optional(),
  pageGroup: textSchema.optional(),
  queryGroup: textSchema.optional(),
};

export const paginationShape = {
  limit: buildCountSchema(1, MAX_ROW_LIMIT).default(DEFAULT_ROW_LIMIT),
  offset: buildCountSchema(0, 2 ** 31 - 1).default(0),
};

/** For a series, which is useful only as a whole. */
export const unlimitedPaginationShape = {
  ...paginationShape,
  limit: buildCountSchema(1, MAX_ROW_LIMIT).default(MAX_ROW_LIMIT),
};

export const searchSchema = z
  .string()
  .max(MAX_SEARCH_LENGTH, `must have at most ${MAX_SEARCH_LENGTH} characters.`)
  .optional();

export const directionSchema = buildChoiceSchema(['asc', 'desc']).default('desc');
