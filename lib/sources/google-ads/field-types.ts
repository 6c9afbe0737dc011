// field-types.json is generated from Google's published definitions by scripts/generate-ads-field-types.mjs.
import fieldNamesByResource from './field-types.json' with { type: 'json' };

export const FIELD_TYPES = ['text', 'bigint', 'double', 'boolean'] as const;

export type FieldType = (typeof FIELD_TYPES)[number];

/** Each value is a space-separated list, which is split only when a report uses its resource. */
const FIELD_NAMES: Record<string, Partial<Record<FieldType, string>>> = fieldNamesByResource;

/** Returns the published type of a GAQL `field`. For one that a later API version adds, it returns the widest type. */
export function getFieldType(field: string): FieldType {
  const [resource = '', ...path] = field.split('.');
  const name = path.join('.');
  const publishedType = FIELD_TYPES.find((type) => FIELD_NAMES[resource]?.[type]?.split(' ').includes(name));
  return publishedType ?? (resource === 'metrics' ? 'double' : 'text');
}

const SUMMED_DOUBLE_PATTERN = /conversion|lifetime_value|orders$|units_sold$|value_adjustment$/;
const NON_ADDITIVE_PATTERN =
  /(^|[._])(average|rate|per|score|svr|unique|lift|incremental|change|control|estimate|error|p_value|count)(_|$)/;

/**
 * Whether `field` is a count or an amount, for which an absent value means 0. Google omits a ratio, an average or a
 * score that is undefined, and the definitions do not mark those, so only this distinction depends on the name.
 */
export function isAdditiveMetric(field: string): boolean {
  if (!field.startsWith('metrics.') || NON_ADDITIVE_PATTERN.test(field)) return false;
  const type = getFieldType(field);
  return type === 'bigint' || (type === 'double' && SUMMED_DOUBLE_PATTERN.test(field));
}
