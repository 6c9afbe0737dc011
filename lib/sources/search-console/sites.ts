import type { PropertySelection } from '../../core/source.ts';
import { selectListedSites } from '../site-selection.ts';
import type { SearchConsoleSettings } from './config.ts';
import { PropertyDeniedError } from './errors.ts';
import type { SearchConsoleState } from './state.ts';
import type { Site, SiteList } from './types.ts';

export { isSiteConfigured, listSiteNames } from '../site-selection.ts';

export const getPermissionLevel = ({ details }: Site): string | null => details?.permissionLevel ?? null;

/** Google lists a site that the login has added but not verified, and rejects every request for its data. */
export const isSiteReadable = (property: Site): boolean => getPermissionLevel(property) !== 'siteUnverifiedUser';

export function selectSites(
  settings: SearchConsoleSettings,
  discovery: SiteList,
): PropertySelection<SearchConsoleState> {
  return selectListedSites(settings, discovery, {
    isReadable: isSiteReadable,
    createDeniedError: (site, loginLabel) => new PropertyDeniedError(site, loginLabel),
  });
}
