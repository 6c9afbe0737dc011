import { expect, it } from 'vitest';
import { buildField } from '../../../../lib/sources/google-ads/fields.ts';

it.each([
  ['metrics.phone_calls', 'bigint', true],
  ['metrics.all_conversions_value', 'double', true],
  ['metrics.search_impression_share', 'double', false],
  ['metrics.cost_per_conversion', 'double', false],
  ['metrics.conversions_from_interactions_rate', 'double', false],
  ['metrics.average_target_cpa_micros', 'bigint', false],
  ['metrics.hotel_average_lead_value_micros', 'double', false],
  ['metrics.historical_quality_score', 'bigint', false],
  ['metrics.conversion_last_conversion_date', 'text', false],
  ['metrics.added_in_a_later_version', 'double', false],
  ['campaign.optimization_score', 'double', false],
  ['campaign.network_settings.target_google_search', 'boolean', false],
  ['ad_group_criterion.quality_info.quality_score', 'bigint', false],
  ['video.id', 'text', false],
])('gives %s the type %s, with defaultsToZero %s', (field, type, defaultsToZero) => {
  expect(buildField(field)).toMatchObject({ type, defaultsToZero });
});
