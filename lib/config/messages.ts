import * as z from 'zod';

const TYPE_DESCRIPTIONS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a group of keys',
};

/** The message for an issue whose schema defines none. It never quotes the value, which could be a pasted secret. */
function buildDefaultMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'too_small') return issue.origin === 'string' ? 'is empty.' : `must be at least ${issue.minimum}.`;
  if (issue.code === 'too_big' && issue.origin !== 'string') return `must be at most ${issue.maximum}.`;
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'is missing.';
  const expectedType = TYPE_DESCRIPTIONS[issue.expected] ?? issue.expected;
  const keys = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
  return keys.length > 0 ? `must be ${expectedType}: ${keys.join(', ')}.` : `must be ${expectedType}.`;
}

/** The options for `safeParse` of any config schema. */
export const PARSE_OPTIONS = { error: buildDefaultMessage, reportInput: true };

/** Formats each issue as `path: problem`. */
export function describeIssues({ issues }: z.ZodError): string[] {
  return issues.map(({ path, message, input }) => {
    const problem = input === null ? 'is empty. Give it a value, or remove it.' : message;
    return path.length > 0 ? `${z.core.toDotPath(path)}: ${problem}` : problem;
  });
}
