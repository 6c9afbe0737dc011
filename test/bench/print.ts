function formatNumber(value: number): string {
  let maximumFractionDigits = 0;
  if (value < 10) maximumFractionDigits = 2;
  else if (value < 100) maximumFractionDigits = 1;
  return value.toLocaleString('en', { maximumFractionDigits });
}

const formatCell = (value?: number | string) =>
  (typeof value === 'number' ? formatNumber(value) : (value ?? '')).padStart(12);

export function printRow(label: string, ...cells: (number | string | undefined)[]): void {
  console.log(`  ${label.padEnd(44)}${cells.map(formatCell).join('')}`.trimEnd());
}

function printTargetResult(label: string, value: number, bound: string, isMet: boolean, comparison?: number): void {
  printRow(label, value, bound, isMet ? 'met' : 'MISSED', comparison);
  if (!isMet) process.exitCode = 1;
}

export const checkAtLeast = (label: string, value: number, minimum: number, comparison?: number): void =>
  printTargetResult(label, value, `≥ ${formatNumber(minimum)}`, value >= minimum, comparison);

export const checkAtMost = (label: string, value: number, maximum: number, comparison?: number): void =>
  printTargetResult(label, value, `≤ ${formatNumber(maximum)}`, value <= maximum, comparison);
