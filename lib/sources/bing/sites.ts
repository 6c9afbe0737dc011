import type { PropertySelection } from '../../core/source.ts';
import type { DiscoveryResult, Property } from '../../core/task.ts';
import { selectListedSites } from '../site-selection.ts';
import type { BingSettings } from './config.ts';
import { SiteDeniedError } from './errors.ts';
import type { BingState } from './state.ts';

/** Bing lists a site that is not verified, and refuses every request for its data. */
export const isSiteVerified = ({ details }: Property<BingState>): boolean => details?.isVerified !== false;

export function selectSites(
  settings: BingSettings,
  discovery: DiscoveryResult<BingState>,
): PropertySelection<BingState> {
  return selectListedSites(settings, discovery, {
    isReadable: isSiteVerified,
    createDeniedError: (site, keyLabel) => new SiteDeniedError(site, keyLabel),
  });
}
