import * as z from 'zod';
import { buildListSchema, buildStrictObject, textSchema } from '../../../core/config-schemas.ts';

const datasetSchema = buildStrictObject({
  project: textSchema
    .pipe(z.string().regex(/^([a-z\d.-]+:)?[a-z\d][a-z\d-]*$/, "give the Cloud project's id, such as my-project."))
    .describe('The id of the Cloud project that Search Console exports to.'),
  dataset: textSchema
    .pipe(z.string().regex(/^\w+$/, "give the dataset's name without its project, such as searchconsole."))
    .default('searchconsole')
    .describe('The dataset. Default: `searchconsole`.'),
});

export const bulkExportSchema = buildListSchema(datasetSchema)
  .optional()
  .describe("The datasets of Search Console's BigQuery bulk exports. Each names its own site.");

export type ExportDataset = z.output<typeof datasetSchema>;

export const formatDataset = ({ project, dataset }: ExportDataset): string => `${project}.${dataset}`;
