// The rules of the CSV, JSON and Parquet output that apply whether searchlode or the warehouse formats the rows.
export const FILE_FORMATS = ['csv', 'json', 'parquet'] as const;

export type FileFormat = (typeof FILE_FORMATS)[number];

export interface FileFormatOptions {
  format: FileFormat;
  /** CSV only. Default: true. */
  header?: boolean;
  /** CSV only: quotes every value but NULL. */
  quoteAll?: boolean;
}

/** Appends `_2`, `_3`, … to repeated names. A join can repeat a column name, and a JSON parser would keep only the last. */
export function getUniqueColumnNames(columns: readonly { name: string }[]): string[] {
  const uniqueNames = new Set<string>();
  for (const { name } of columns) {
    let candidate = name;
    for (let suffix = 2; uniqueNames.has(candidate); suffix++) candidate = `${name}_${suffix}`;
    uniqueNames.add(candidate);
  }
  return [...uniqueNames];
}
