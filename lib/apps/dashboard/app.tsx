import type { SessionResponse } from '../server/api.ts';
import { useApi } from './api-client.ts';
import { ErrorNotice } from './components/card.tsx';
import { type Option, Tabs } from './components/form-controls.tsx';
import { buildScreenHref } from './filters.ts';
import { AdsScreen } from './screens/ads.tsx';
import { ExplorerScreen } from './screens/explorer.tsx';
import { HealthScreen } from './screens/health.tsx';
import { InsightsScreen } from './screens/insights.tsx';
import { PortfolioScreen } from './screens/portfolio.tsx';
import { useView } from './view-state.ts';

const SCREENS = [
  { name: 'portfolio', label: 'Portfolio', Screen: PortfolioScreen },
  { name: 'explorer', label: 'Explorer', Screen: ExplorerScreen },
  { name: 'insights', label: 'Insights', Screen: InsightsScreen },
  { name: 'ads', label: 'Ads', Screen: AdsScreen },
  { name: 'health', label: 'Data health', Screen: HealthScreen },
];

export function App() {
  const view = useView();
  const { data: session, error } = useApi<SessionResponse>('session');
  const { Screen } = SCREENS.find(({ name }) => name === view.screen) ?? SCREENS[0]!;
  const hasAds = session?.accounts.some((account) => account.hasAds);
  const tabs = SCREENS.filter(({ name }) => name !== 'ads' || hasAds).map(({ name, label }): Option => [name, label]);
  return (
    <>
      <header class="app-bar">
        <a class="skip-link" href="#content">
          Skip to content
        </a>
        <span class="brand">searchlode</span>
        {session && (
          <Tabs
            label="Screens"
            options={tabs}
            selectedValue={view.screen}
            buildTabHref={(name) => buildScreenHref(view, name)}
          />
        )}
      </header>
      <main id="content" tabIndex={-1}>
        {error && <h1>The dashboard cannot open</h1>}
        {error && <ErrorNotice error={error} />}
        {!error && session && <Screen view={view} allAccounts={session.accounts} />}
        {!error && !session && <div class="skeleton" role="status" aria-label="Loading" aria-busy="true" />}
      </main>
    </>
  );
}
