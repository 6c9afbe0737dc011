import { describe, expect, it, vi } from 'vitest';
import { createWarehouse, selectWarehouse } from '../../../lib/warehouses/registry.ts';

const clickhouse = { url: 'http://127.0.0.1:8123', database: 'analytics' };

describe('createWarehouse', () => {
  it("returns the runtime's default when the config selects no plugin", () => {
    const defaultWarehouse = {};

    expect(createWarehouse({}, {}, () => defaultWarehouse)).toBe(defaultWarehouse);
  });

  it('creates only the plugin warehouse when the config has its key', () => {
    const createDefault = vi.fn();

    const { dialect } = createWarehouse({ clickhouse }, {}, createDefault);

    expect(dialect.qualifyTable('gsc_totals')).toBe('"analytics"."gsc_totals"');
    expect(createDefault).not.toHaveBeenCalled();
  });
});

describe('selectWarehouse', () => {
  it.each([{}, { credentials: { secret: 'searchlode/clickhouse' } }])(
    'returns the secret references %j',
    (secretRefs) => {
      const warehouse = selectWarehouse({ clickhouse: { ...clickhouse, ...secretRefs } });

      expect(warehouse.name).toBe('clickhouse');
      expect(warehouse.secretRefs).toEqual(secretRefs);
    },
  );
});
