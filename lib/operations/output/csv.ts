import { type Options, stringify } from 'csv-stringify/sync';
import type { QueryResult } from '../../core/warehouse.ts';

interface CsvOptions {
  header?: boolean;
  quoteAll?: boolean;
}

/** Yields CSV text for each chunk of rows. Text that a spreadsheet would evaluate as a formula gets a leading `'`. */
export async function* formatCsv(
  { columns, rows }: QueryResult,
  { header = true, quoteAll = false }: CsvOptions,
): AsyncGenerator<string> {
  const options: Options = {
    escape_formulas: true,
    quoted: quoteAll,
    // As in PostgreSQL, an empty string is `""` and NULL is an empty field.
    quoted_match: /^$/,
    cast: { boolean: String },
  };
  // An integer beyond 2^53 arrives as a string, and a negative one would be escaped as a formula.
  const isBigintColumn = columns.map(({ type }) => type === 'bigint');

  if (header) yield stringify([columns.map(({ name }) => name)], options);
  for await (const chunk of rows) {
    const records = chunk.map((row) =>
      row.map((cell, index) => (isBigintColumn[index] && typeof cell === 'string' ? BigInt(cell) : cell)),
    );
    yield stringify(records, options);
  }
}
