import type { Dimension } from './customer.ts';

export interface Resource {
  /** The dimensions that uniquely identify a row. */
  keyDimensions: Dimension[];
  /** Other resources whose fields a query can select, in addition to `customer`. */
  attributedResources?: string[];
  /** Resources that split the rows when a query selects one of their fields. */
  segmentingResources?: string[];
}

function defineAdGroupResource(dimension: Dimension, ...attributedResources: string[]): Resource {
  return {
    keyDimensions: ['campaign', 'adGroup', dimension],
    attributedResources: ['campaign', 'ad_group', ...attributedResources],
  };
}

export const RESOURCES: ReadonlyMap<string, Resource> = new Map<string, Resource>([
  ['customer', { keyDimensions: [] }],
  ['customer_client', { keyDimensions: [] }],
  ['campaign', { keyDimensions: ['campaign'] }],
  ['ad_group', { keyDimensions: ['campaign', 'adGroup'], attributedResources: ['campaign'] }],
  ['ad_group_ad', defineAdGroupResource('ad')],
  ['keyword_view', defineAdGroupResource('keyword', 'ad_group_criterion')],
  ['search_term_view', defineAdGroupResource('searchTerm')],
  ['campaign_search_term_view', { keyDimensions: ['campaign', 'searchTerm'], segmentingResources: ['campaign'] }],
  ['age_range_view', defineAdGroupResource('ageRange', 'ad_group_criterion')],
  ['landing_page_view', { keyDimensions: ['page'], segmentingResources: ['campaign', 'ad_group'] }],
  ['geographic_view', { keyDimensions: ['country', 'locationType'], segmentingResources: ['campaign', 'ad_group'] }],
]);

/** Returns the part of `fieldName` before the first dot, such as `campaign` or `metrics`. */
export function getFieldPrefix(fieldName: string): string {
  return fieldName.split('.')[0]!;
}

/** Returns the dimension by which selecting `fieldName` splits the rows of a resource, if any. */
export function getSegmentDimension(fieldName: string, { segmentingResources = [] }: Resource): Dimension | undefined {
  if (fieldName.startsWith('segments.conversion_action')) return 'conversionAction';
  if (fieldName === 'segments.device') return 'device';
  if (fieldName === 'segments.ad_network_type') return 'network';
  const prefix = getFieldPrefix(fieldName);
  if (!segmentingResources.includes(prefix)) return undefined;
  return prefix === 'campaign' ? 'campaign' : 'adGroup';
}
