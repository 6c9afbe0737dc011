// The config keys that the analyses read.
import * as z from 'zod';
import { buildListSchema, buildStrictObject, daySchema, suggestChoice, textSchema } from '../core/config-schemas.ts';
import { getErrorMessage } from '../core/errors.ts';
import { loadRe2 } from '../core/predicate/libraries.cjs';

/** The group of a page or query that no configured group matches. */
export const UNGROUPED = '(ungrouped)';

const regexSchema = z
  .string()
  .min(1)
  .superRefine((source, context) => {
    try {
      loadRe2().RE2JS.compile(source);
    } catch (error) {
      context.addIssue({ code: 'custom', message: `is not an RE2 regular expression (${getErrorMessage(error)}).` });
    }
  });

const patternSchema = z.union([textSchema, buildStrictObject({ regex: regexSchema })], {
  error: 'must be text, or `{ regex: … }`.',
});
const patternListSchema = buildListSchema(patternSchema);

const groupsSchema = z
  .record(
    z.string(),
    patternListSchema.refine((patterns) => patterns.length > 0, 'list at least one pattern.'),
  )
  .refine((groups) => !Object.hasOwn(groups, UNGROUPED), `"${UNGROUPED}" is reserved. Rename that group.`);

const annotationSchema = buildStrictObject({
  date: daySchema.describe('The day of the event.'),
  text: textSchema.describe('What happened.'),
  site: textSchema.optional().describe('The site that it concerns. Default: every site of the account.'),
  pageGroup: textSchema.optional().describe('The page group that it concerns.'),
});

/** Keys of `searchConsole`. */
export const brandConfigShape = {
  brandTerms: patternListSchema
    .default([])
    .describe('A query that contains one of these as whole words is a brand query.'),
  excludeBrandTerms: patternListSchema
    .optional()
    .describe('A query that contains one of these is never a brand query.'),
};

/** Keys of an account. */
export const analyticsConfigShape = {
  pageGroups: groupsSchema
    .optional()
    .describe('Names for sets of pages, each with its path globs. The first match wins.'),
  queryGroups: groupsSchema
    .optional()
    .describe('Names for sets of queries, each with its terms. The first match wins.'),
  annotations: buildListSchema(annotationSchema).optional().describe('Your own events, such as a release.'),
};

/** A term or a path glob, or a regular expression. */
export type Pattern = z.output<typeof patternSchema>;
export type Annotation = z.output<typeof annotationSchema>;
export type BrandSettings = z.output<z.ZodObject<typeof brandConfigShape>>;

export interface AnalyticsAccount extends z.output<z.ZodObject<typeof analyticsConfigShape>> {
  id: string;
  searchConsole?: BrandSettings;
  googleAds?: object;
  bing?: object;
}

/** The part of the config that the analyses read. */
export interface AnalyticsConfig {
  accounts: readonly AnalyticsAccount[];
}

export function* validateAnnotations({ annotations = [], pageGroups = {} }: AnalyticsAccount): Iterable<string> {
  const groupNames = Object.keys(pageGroups);
  for (const { date, pageGroup } of annotations) {
    if (pageGroup === undefined || groupNames.includes(pageGroup)) continue;
    const fix = groupNames.length > 0 ? suggestChoice(pageGroup, groupNames) : 'Define it under `pageGroups`.';
    yield `the annotation of ${date} names the unknown page group "${pageGroup}". ${fix}`;
  }
}
