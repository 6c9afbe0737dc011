import { formatDay } from '../calendar.ts';
import { getCyclicItem } from '../random.ts';
import { PERFORMANCE_MAX_CAMPAIGN } from './customer.ts';
import type { Customer, Dimension, EntityType, Fact } from './customer.ts';

export interface AdsRow {
  customer: Customer;
  day: number;
  /** The sum of the facts in the row's group. */
  fact: Fact;
  /** For `customer_client`, the descendant of `customer` at depth `level`. Otherwise `customer` itself. */
  client: Customer;
  level: number;
}

/** Google's int64 is a bigint, and an unset field is undefined. */
export type FieldValue = string | number | bigint | boolean | string[] | undefined;

type ValueGetter = (row: AdsRow) => FieldValue;

export interface Field {
  getValue: ValueGetter;
  enumConstants?: readonly string[];
  /** A ratio is sent when it is 0, and omitted when it is undefined. */
  isRatio?: boolean;
}

/** The value of `fact.keyword` or `fact.ageRange` in a row that is not grouped by that dimension. */
export const NOT_GROUPED = -1;

const COUNTRY_CRITERION_IDS = [2840n, 2826n, 2124n, 2276n];
const FIRST_AGE_RANGE_CRITERION_ID = 503_001;
const AGE_RANGES = '18_24 25_34 35_44 45_54 55_64 65_UP UNDETERMINED'.replaceAll(/\w+/g, 'AGE_RANGE_$&');

/** `constantList` is space-separated. A row's value is the constant at `getIndex(row)`, modulo the list's length. */
function defineEnumField(constantList: string, getIndex: (row: AdsRow) => number = () => 0): Field {
  const enumConstants = constantList.split(' ');
  return { enumConstants, getValue: (row) => getCyclicItem(enumConstants, getIndex(row)) };
}

/** Of every seven entities, five are enabled, one is paused and one is removed. */
function defineStatusField(dimension: Dimension): Field {
  return defineEnumField('ENABLED PAUSED REMOVED', ({ fact }) => Math.max(0, (fact[dimension] % 7) - 4));
}

/** A criterion is either a keyword or an age range, so `field` is unset unless the row is grouped by `dimension`. */
function defineCriterionField(dimension: 'keyword' | 'ageRange', field: Field): Field {
  return { ...field, getValue: (row) => (row.fact[dimension] === NOT_GROUPED ? undefined : field.getValue(row)) };
}

function defineCustomerFields(resourceName: string, getCustomer: (row: AdsRow) => Customer) {
  const getSpec = (row: AdsRow) => getCustomer(row).spec;
  return {
    [`${resourceName}.id`]: (row: AdsRow) => BigInt(getSpec(row).id),
    [`${resourceName}.descriptive_name`]: (row: AdsRow) => getSpec(row).name ?? `Customer ${getSpec(row).id}`,
    [`${resourceName}.currency_code`]: (row: AdsRow) => getSpec(row).currency ?? 'USD',
    [`${resourceName}.time_zone`]: (row: AdsRow) => getCustomer(row).timeZone,
    [`${resourceName}.manager`]: (row: AdsRow) => getSpec(row).clients !== undefined,
    [`${resourceName}.test_account`]: () => false,
    [`${resourceName}.status`]: {
      enumConstants: ['ENABLED', 'CANCELED', 'SUSPENDED', 'CLOSED'],
      getValue: (row: AdsRow) => getCustomer(row).status,
    },
  };
}

function getEntityId({ customer, fact }: AdsRow, entityType: EntityType): bigint {
  return customer.getEntityId(entityType, fact[entityType]);
}

const getCampaignId = (row: AdsRow) => getEntityId(row, 'campaign');
const getAdGroupId = (row: AdsRow) => getEntityId(row, 'adGroup');
const getAdId = (row: AdsRow) => getEntityId(row, 'ad');
const getCountryId = ({ fact }: AdsRow) => getCyclicItem(COUNTRY_CRITERION_IDS, fact.country);

function getCriterionId(row: AdsRow): bigint {
  if (row.fact.keyword === NOT_GROUPED) return BigInt(FIRST_AGE_RANGE_CRITERION_ID + row.fact.ageRange);
  return getEntityId(row, 'keyword');
}

function getTopicName({ customer }: AdsRow, topicId: number): string {
  return customer.siteContent.vocabulary.getTopicName(topicId);
}

function getPageUrl({ customer }: AdsRow, topicId: number): string {
  const { rootUrl, vocabulary } = customer.siteContent;
  return rootUrl + vocabulary.getPagePath(topicId);
}

function getFirstTopicId(adGroup: number): number {
  return Math.max(0, adGroup * 6 - 5);
}

function computeRatio(numerator: number | bigint, denominator: number): number | undefined {
  return denominator === 0 ? undefined : Number(numerator) / denominator;
}

function buildResourceName({ customer }: AdsRow, collection: string, ...ids: (string | number | bigint)[]): string {
  return `customers/${customer.spec.id}/${collection}/${ids.join('~')}`;
}

const FIELD_DEFINITIONS: Record<string, Field | ValueGetter> = {
  ...defineCustomerFields('customer', (row) => row.customer),
  ...defineCustomerFields('customer_client', (row) => row.client),
  'customer.resource_name': ({ customer }) => `customers/${customer.spec.id}`,
  'customer_client.resource_name': (row) => buildResourceName(row, 'customerClients', row.client.spec.id),
  'customer_client.client_customer': ({ client }) => `customers/${client.spec.id}`,
  'customer_client.level': ({ level }) => BigInt(level),
  'customer_client.hidden': () => false,

  'campaign.resource_name': (row) => buildResourceName(row, 'campaigns', getCampaignId(row)),
  'campaign.id': getCampaignId,
  'campaign.name': (row) => `Search: ${getTopicName(row, getFirstTopicId(row.fact.campaign * 4 - 3))}`,
  'campaign.status': defineStatusField('campaign'),
  'campaign.advertising_channel_type': defineEnumField('SEARCH DISPLAY SHOPPING VIDEO PERFORMANCE_MAX', ({ fact }) =>
    fact.campaign === PERFORMANCE_MAX_CAMPAIGN ? 4 : 0,
  ),
  'campaign.bidding_strategy_type': defineEnumField('MANUAL_CPC TARGET_CPA TARGET_ROAS', ({ fact }) => fact.campaign),

  'ad_group.resource_name': (row) => buildResourceName(row, 'adGroups', getAdGroupId(row)),
  'ad_group.id': getAdGroupId,
  'ad_group.name': (row) => getTopicName(row, getFirstTopicId(row.fact.adGroup)),
  'ad_group.status': defineStatusField('adGroup'),
  'ad_group.type': defineEnumField('SEARCH_STANDARD DISPLAY_STANDARD'),
  'ad_group.cpc_bid_micros': ({ fact }) => BigInt(500_000 + (fact.adGroup % 10) * 100_000),

  'ad_group_ad.resource_name': (row) => buildResourceName(row, 'adGroupAds', getAdGroupId(row), getAdId(row)),
  'ad_group_ad.status': defineStatusField('ad'),
  'ad_group_ad.ad.id': getAdId,
  'ad_group_ad.ad.name': () => undefined,
  'ad_group_ad.ad.type': defineEnumField('RESPONSIVE_SEARCH_AD EXPANDED_TEXT_AD', ({ fact }) => fact.ad),
  'ad_group_ad.ad.final_urls': (row) => [getPageUrl(row, getFirstTopicId(row.fact.adGroup))],

  'ad_group_criterion.resource_name': (row) =>
    buildResourceName(row, 'adGroupCriteria', getAdGroupId(row), getCriterionId(row)),
  'ad_group_criterion.criterion_id': getCriterionId,
  'ad_group_criterion.status': defineEnumField('ENABLED PAUSED REMOVED'),
  'ad_group_criterion.keyword.text': defineCriterionField('keyword', {
    getValue: (row) => getTopicName(row, row.fact.keyword),
  }),
  'ad_group_criterion.keyword.match_type': defineCriterionField(
    'keyword',
    defineEnumField('EXACT PHRASE BROAD', ({ fact }) => fact.keyword),
  ),
  'ad_group_criterion.age_range.type': defineCriterionField(
    'ageRange',
    defineEnumField(AGE_RANGES, ({ fact }) => fact.ageRange),
  ),
  'keyword_view.resource_name': (row) => buildResourceName(row, 'keywordViews', getAdGroupId(row), getCriterionId(row)),
  'age_range_view.resource_name': (row) =>
    buildResourceName(row, 'ageRangeViews', getAdGroupId(row), getCriterionId(row)),

  'search_term_view.resource_name': (row) => {
    const encodedTerm = Buffer.from(row.customer.getSearchTermText(row.fact.searchTerm)).toString('base64url');
    return buildResourceName(row, 'searchTermViews', getCampaignId(row), getAdGroupId(row), encodedTerm);
  },
  'search_term_view.search_term': ({ customer, fact }) => customer.getSearchTermText(fact.searchTerm),
  'search_term_view.status': defineEnumField('NONE ADDED EXCLUDED', ({ fact }) => (fact.searchTerm % 8 === 1 ? 1 : 0)),

  'campaign_search_term_view.search_term': ({ customer, fact }) => customer.getSearchTermText(fact.searchTerm),

  'landing_page_view.resource_name': (row) => buildResourceName(row, 'landingPageViews', getEntityId(row, 'page')),
  'landing_page_view.unexpanded_final_url': (row) => getPageUrl(row, row.fact.page),

  'geographic_view.resource_name': (row) =>
    buildResourceName(row, 'geographicViews', getCountryId(row), row.fact.locationType + 2),
  'geographic_view.country_criterion_id': getCountryId,
  'geographic_view.location_type': defineEnumField(
    'LOCATION_OF_PRESENCE AREA_OF_INTEREST',
    ({ fact }) => fact.locationType,
  ),

  'segments.date': ({ day }) => formatDay(day),
  'segments.device': defineEnumField('MOBILE DESKTOP TABLET', ({ fact }) => fact.device),
  'segments.ad_network_type': defineEnumField('SEARCH SEARCH_PARTNERS CONTENT', ({ fact }) => fact.network),
  'segments.conversion_action': (row) =>
    buildResourceName(row, 'conversionActions', getEntityId(row, 'conversionAction')),
  'segments.conversion_action_name': ({ fact }) =>
    getCyclicItem(['Purchase', 'Sign-up', 'Call'], fact.conversionAction),
  'segments.conversion_action_category': defineEnumField(
    'PURCHASE SIGNUP PHONE_CALL_LEAD',
    ({ fact }) => fact.conversionAction,
  ),

  'metrics.impressions': ({ fact }) => BigInt(fact.impressions),
  'metrics.clicks': ({ fact }) => BigInt(fact.clicks),
  'metrics.cost_micros': ({ fact }) => fact.costMicros,
  'metrics.conversions': ({ fact }) => fact.conversions,
  'metrics.conversions_value': ({ fact }) => fact.conversionsValue,
  'metrics.all_conversions': ({ fact }) => fact.conversions * 1.25,
  'metrics.all_conversions_value': ({ fact }) => fact.conversionsValue * 1.25,
  'metrics.phone_calls': ({ fact }) => BigInt(fact.clicks % 3),
  'metrics.ctr': { isRatio: true, getValue: ({ fact }) => computeRatio(fact.clicks, fact.impressions) },
  'metrics.average_cpc': { isRatio: true, getValue: ({ fact }) => computeRatio(fact.costMicros, fact.clicks) },
  'metrics.search_impression_share': { isRatio: true, getValue: ({ day }) => (day % 2 === 0 ? 0.5 : undefined) },
  // Google leaves the score of a low-traffic keyword unset, which differs from a score of 0.
  'metrics.historical_quality_score': ({ fact }) =>
    fact.keyword % 4 === 3 ? undefined : BigInt(10 - (fact.keyword % 7)),
};

/** The simulated subset of Google's fields, by GAQL name. */
export const FIELDS: ReadonlyMap<string, Field> = new Map(
  Object.entries(FIELD_DEFINITIONS).map(([fieldName, definition]) => [
    fieldName,
    typeof definition === 'function' ? { getValue: definition } : definition,
  ]),
);

export function isMetric(fieldName: string): boolean {
  return fieldName.startsWith('metrics.');
}
