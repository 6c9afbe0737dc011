import type { RowBuffer } from '../row-buffer.ts';
import { FIELDS, isMetric } from './fields.ts';
import type { AdsRow, Field } from './fields.ts';
import type { Statement } from './gaql.ts';
import { getFieldPrefix } from './resources.ts';

/** Returns JSON, or an empty string for a value that Google omits: an unset field, a zero metric or an empty object. */
type RowSerializer = (row: AdsRow) => string;

export function toCamelCase(name: string): string {
  return name.replaceAll(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

function buildValueSerializer({ getValue }: Field, omitsZero: boolean): RowSerializer {
  return (row) => {
    const value = getValue(row);
    if (value === undefined || (omitsZero && !value)) return '';
    return typeof value === 'bigint' ? `"${value}"` : JSON.stringify(value);
  };
}

/** Builds the serializer of the nested object that holds the `fieldNames` starting with `prefix`, such as `metrics.`. */
function buildObjectSerializer(fieldNames: string[], prefix: string): RowSerializer {
  const memberNames = fieldNames
    .filter((fieldName) => fieldName.startsWith(prefix))
    .map((fieldName) => getFieldPrefix(fieldName.slice(prefix.length)));
  const members = [...new Set(memberNames)].map((memberName) => {
    const path = prefix + memberName;
    const field = FIELDS.get(path);
    return {
      jsonKey: `"${toCamelCase(memberName)}":`,
      serializeMember: field
        ? buildValueSerializer(field, isMetric(path) && !field.isRatio)
        : buildObjectSerializer(fieldNames, `${path}.`),
    };
  });
  return (row) => {
    let json = '';
    for (const { jsonKey, serializeMember } of members) {
      const memberJson = serializeMember(row);
      if (memberJson) json += (json ? ',' : '{') + jsonKey + memberJson;
    }
    return json ? `${json}}` : '';
  };
}

export function serializeRows(rows: AdsRow[], { select, from }: Statement): RowBuffer {
  // Google adds the `resource_name` of each resource that the query references.
  const implicitFields = [from, ...select]
    .map((name) => `${getFieldPrefix(name)}.resource_name`)
    .filter((fieldName) => FIELDS.has(fieldName));
  const serializeRow = buildObjectSerializer([...implicitFields, ...select], '');
  const json = rows.map((row) => `${serializeRow(row)},\n`).join('');
  return { bytes: Buffer.from(json), rowCount: rows.length };
}
