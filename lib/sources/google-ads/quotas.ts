import type { Quota } from '../../core/task.ts';
import { formatCustomerId } from './errors.ts';

/** Google publishes no rate limit. This one only limits bursts. */
const REQUESTS_PER_MINUTE = 1800;

/** The daily operations quota belongs to the Cloud project. Credentials do not always name it, so `identity` is the key. */
export function buildProjectQuota(identity: string): Quota {
  return { name: `ads/${identity}`, label: 'the Google Ads quota', perMinute: REQUESTS_PER_MINUTE };
}

export function buildCustomerQuota(customerId: string): Quota {
  return { name: `ads/customer/${customerId}`, label: `the Google Ads quota of ${formatCustomerId(customerId)}` };
}
