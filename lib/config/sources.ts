// The parts of the config schema that are built from the source registry.
import * as z from 'zod';
import { buildListSchema } from '../core/config-schemas.ts';
import { type RegisteredSourcePlugin, sourcePlugins } from '../sources/registry.ts';
import { PARSE_OPTIONS } from './messages.ts';

type SourceConfigShape = {
  [Plugin in RegisteredSourcePlugin as Plugin['configKey']]: z.ZodOptional<Plugin['configSchema']>;
};

/** One optional key of an account for each source. */
export const sourceConfigShape = Object.fromEntries(
  sourcePlugins.map(({ configKey, configSchema, description }) => [
    configKey,
    configSchema.optional().describe(description),
  ]),
) as SourceConfigShape;

const customReportTypes = sourcePlugins.map(({ customReports }) => customReports).filter((type) => type !== undefined);

function selectReportSchema(report: unknown): z.ZodType {
  const matchingType = customReportTypes.find(({ matches }) => matches?.(report));
  const defaultType = customReportTypes.find(({ matches }) => !matches)!;
  return (matchingType ?? defaultType).schema;
}

// A failed union reports the issues of all its options, so the entry is first validated against its own schema only.
const customReportSchema = z.preprocess(
  (report, context) => {
    const { error } = selectReportSchema(report).safeParse(report, PARSE_OPTIONS);
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue, code: 'custom' });
    return report;
  },
  z.union(customReportTypes.map(({ schema }) => schema)),
);

export const customReportsSchema = buildListSchema(customReportSchema);
