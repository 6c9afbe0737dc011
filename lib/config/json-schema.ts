import * as z from 'zod';
import { configSchema } from './schema.ts';

/** For editors. It describes each key's canonical form, and omits the cross-key rules that `parseConfig` checks. */
export const buildConfigJsonSchema = (): object =>
  z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      const { type, items } = jsonSchema;
      if (type !== 'array') return;
      // A single item is accepted in place of a list.
      delete jsonSchema.type;
      delete jsonSchema.items;
      Object.assign(jsonSchema, { anyOf: [{ type, items }, items] });
    },
  });
