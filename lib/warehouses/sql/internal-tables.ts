import type { Table } from '../../core/report.ts';

export const metadataTable: Table = {
  table: 'sync_meta',
  description: "The warehouse's id, format and owner, and the last migrated definition of each table and view.",
  columns: [
    { name: 'name', type: 'text', description: 'The metadata key.' },
    { name: 'value', type: 'text', bytes: 65_535, description: 'The metadata value.' },
  ],
};

export const purgesTable: Table = {
  table: 'sync_purges',
  description: "Purged properties. A property's deliveries with a timestamp at or before `stamp` are rejected.",
  columns: [
    { name: 'property_hash', type: 'text', description: 'Identifies the property without revealing its name.' },
    { name: 'stamp', type: 'bigint', description: 'The time of the purge, in microseconds since 1970.' },
  ],
};

export const lockTable: Table = {
  table: 'sync_lock',
  description: 'Always empty. Writers lock it, which serializes them without blocking readers.',
  columns: [{ name: 'unused', type: 'boolean', description: 'A table must have at least one column.' }],
};
