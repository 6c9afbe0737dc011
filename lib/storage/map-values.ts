/** Uses a plain loop: it runs for every slice of a property index, where `Object.fromEntries` is measurably slower. */
export function mapValues<Input, Output>(
  record: Readonly<Record<string, Input>>,
  convert: (value: Input) => Output,
): Record<string, Output> {
  const result: Record<string, Output> = {};
  for (const key in record) result[key] = convert(record[key] as Input);
  return result;
}
