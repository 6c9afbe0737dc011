import { readFileSync } from 'node:fs';

/** Returns the code blocks of the section `heading` in the manual's page at `path`. */
export function readCodeBlocks(path: string, heading: string): string[] {
  const sections = readFileSync(path, 'utf8').split(/^## /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`));
  return [...section.matchAll(/^```\w+\n([^]*?)^```/gm)].map(([, code]) => code);
}
