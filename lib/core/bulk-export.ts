// The tables of Search Console's BigQuery bulk export, and the rules by which their rows are summed into reports.
// `import --from bigquery` compiles these rules to SQL, and the nightly read applies them in JavaScript.
import { type Dimension, type Grain, omitsAnonymizedSearches } from './import-destination.ts';

/** The columns that both tables have, by field. Only the URL table has `page`. */
export const BULK_EXPORT_COLUMNS = {
  site: 'site_url',
  date: 'data_date',
  type: 'search_type',
  page: 'url',
  query: 'query',
  country: 'country',
  device: 'device',
  clicks: 'clicks',
  impressions: 'impressions',
  anonymized: 'is_anonymized_query',
} as const;

export interface BulkExportTable extends Grain {
  name: string;
  /** The sum of the positions of a row's impressions, counted from BULK_EXPORT_POSITION_OFFSET below the API's. */
  positionColumn: string;
}

export const BULK_EXPORT_TABLES = {
  site: {
    name: 'searchdata_site_impression',
    positionColumn: 'sum_top_position',
    aggregation: 'property',
    dimensions: ['query', 'country', 'device'],
  },
  url: {
    name: 'searchdata_url_impression',
    positionColumn: 'sum_position',
    aggregation: 'page',
    dimensions: ['page', 'query', 'country', 'device'],
  },
} as const satisfies Record<string, BulkExportTable>;

export type BulkExportTableKey = keyof typeof BULK_EXPORT_TABLES;

/** The top position is 0 in the export, and 1 in the API. */
export const BULK_EXPORT_POSITION_OFFSET = 1;

/** Returns the dimensions that a row must have a value for to count in `target`, as it would in the API's response. */
export function listRequiredDimensions(target: Grain, isFeedType: boolean): Dimension[] {
  const dimensions: Dimension[] = [];
  if (target.dimensions.includes('page')) dimensions.push('page');
  if (omitsAnonymizedSearches(target) && !isFeedType) dimensions.push('query');
  return dimensions;
}
