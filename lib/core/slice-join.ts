import type { Report } from './report.ts';

/** The columns that, with `date`, identify the slice to which a table's row belongs. */
export type SliceKey = Pick<Report, 'propertyColumn' | 'variantColumn'>;

/** The slice key of `sync_slices`, and of every table that is derived from it. */
export const SLICE_VERSION_KEY: SliceKey = { propertyColumn: 'property', variantColumn: 'variant' };

/** Returns the quoted column names, each prefixed with `prefix`. */
export function listSliceKeyColumns({ propertyColumn, variantColumn }: SliceKey, prefix = ''): string[] {
  const names = variantColumn ? [propertyColumn, variantColumn, 'date'] : [propertyColumn, 'date'];
  return names.map((name) => `${prefix}"${name}"`);
}

/**
 * Returns the SQL condition that a row of `rowAlias`, whose slice key is `rowKey`, belongs to the slice that a row of
 * `sliceAlias` describes. `sliceAlias` has the columns of SLICE_VERSION_KEY.
 */
export function buildSliceJoinCondition(rowKey: SliceKey, rowAlias: string, sliceAlias: string): string {
  const conditions = [`${rowAlias}."${rowKey.propertyColumn}" = ${sliceAlias}."property"`];
  if (rowKey.variantColumn) conditions.push(`${rowAlias}."${rowKey.variantColumn}" = ${sliceAlias}."variant"`);
  conditions.push(`${rowAlias}."date" = ${sliceAlias}."date"`);
  return conditions.join(' AND ');
}
