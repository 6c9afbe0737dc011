import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import type { AccountListing } from '../../../analytics/account-list.ts';
import type { Period } from '../../../analytics/analysis.ts';
import { formatDateRange, formatSite } from '../format.ts';
import type { View } from '../view-state.ts';
import { type ScopeControl, ScopeControls } from './scope-controls.tsx';
import { BreakableUrl } from './value-label.tsx';

export interface ScreenProps {
  view: View;
  /** The accounts that the viewer may read. */
  allAccounts: AccountListing[];
}

/** Returns the accounts that `view` selects, directly or through its site. */
export function getSelectedAccounts({ view, allAccounts }: ScreenProps): AccountListing[] {
  const { account, site } = view.parameters;
  return allAccounts.filter(({ id, properties }) => id === (account ?? id) && (!site || properties.includes(site)));
}

export function getScopeTitle(props: ScreenProps): string {
  const { site, account } = props.view.parameters;
  const urls = new Set(getSelectedAccounts(props).flatMap(({ sites }) => sites.map(({ url }) => url)));
  const onlyUrl = site ?? (urls.size === 1 ? [...urls][0] : undefined);
  if (onlyUrl) return formatSite(onlyUrl);
  return account ? `All sites of ${account}` : 'All sites';
}

interface ScreenLayoutProps extends ScreenProps {
  title: string;
  controls: readonly ScopeControl[];
  period: Period | undefined;
  children: ComponentChildren;
}

export function ScreenLayout({ view, allAccounts, title, controls, period, children }: ScreenLayoutProps) {
  useEffect(() => {
    document.title = `${title} · searchlode`;
  }, [title]);
  const accountView = { ...view, parameters: { account: view.parameters.account } };
  return (
    <>
      <div class="page-header">
        <div>
          <h1>
            <BreakableUrl url={title} />
          </h1>
          <p class="muted">
            {period && controls.includes('period') ? formatDateRange(period) : '\u00a0'}
            {period?.previous && controls.includes('compare') && `, compared with ${formatDateRange(period.previous)}`}
          </p>
        </div>
        <ScopeControls
          view={view}
          allAccounts={allAccounts}
          selectedAccounts={getSelectedAccounts({ view: accountView, allAccounts })}
          controls={controls}
          period={period}
        />
      </div>
      {children}
    </>
  );
}
