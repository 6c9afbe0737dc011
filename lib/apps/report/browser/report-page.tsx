import { useLayoutEffect, useState } from 'preact/hooks';
import { type Option, SelectField } from '../../dashboard/components/form-controls.tsx';
import { BreakableUrl } from '../../dashboard/components/value-label.tsx';
import { formatDate, formatDateRange, formatSearchType, formatSite } from '../../dashboard/format.ts';
import { ALL_SITES, type ReportData } from '../model.ts';
import { AdsFigures } from './ads-figures.tsx';
import { CalendarCard, SearchFigures } from './search-figures.tsx';

const formatSiteOption = (site: string): string => (site === ALL_SITES ? 'All sites' : formatSite(site));

function Footer({ data: { sitesWithoutData, generatedOn } }: { data: ReportData }) {
  const siteList = new Intl.ListFormat('en').format(sitesWithoutData.map(formatSite));
  return (
    <footer class="muted">
      <p>A change counts only the days that both periods have. ▲ marks a gain: for position, a lower number.</p>
      <p>Google withholds rare queries, so queries add up to less than the total. Search days follow Pacific Time.</p>
      {siteList && (
        <p>
          No data in these periods: <BreakableUrl url={siteList} />.
        </p>
      )}
      <p>Made with searchlode on {formatDate(generatedOn)}.</p>
    </footer>
  );
}

export function ReportPage({ data }: { data: ReportData }) {
  const { account, period, sections, ads } = data;
  const sites = [...new Set(sections.map((section) => section.site))];
  const firstSite = sites[0] ?? ALL_SITES;
  const [site, setSite] = useState(firstSite);
  const [searchType, setSearchType] = useState<string>();
  const siteSections = sections.filter((section) => section.site === site);
  const section = siteSections.find((candidate) => candidate.searchType === searchType) ?? siteSections[0];
  const title = site === ALL_SITES ? (account ?? 'All sites') : formatSite(site);
  useLayoutEffect(() => {
    document.title = `Search performance: ${title}, ${formatDateRange(period)}`;
  }, [title, period]);
  const siteOptions = sites.map((url): Option => [url, formatSiteOption(url)]);
  const typeOptions = siteSections.map((option): Option => [option.searchType, formatSearchType(option.searchType)]);
  // Ads belong to the account, not to one of its sites or search types.
  const showsAds = section === sections[0];
  return (
    <main>
      <header class="page-header">
        <div>
          <p class="muted">Search performance{section && `: ${formatSearchType(section.searchType)}`}</p>
          <h1>
            <BreakableUrl url={title} />
          </h1>
          <p class="muted period">
            {formatDateRange(period)}
            {period.previous && `, compared with ${formatDateRange(period.previous)}`}
          </p>
        </div>
        {section && (
          <div class="controls">
            <SelectField label="Site" value={site} options={siteOptions} onSelect={setSite} />
            <SelectField
              label="Search type"
              value={section.searchType}
              options={typeOptions}
              onSelect={setSearchType}
            />
          </div>
        )}
      </header>
      {section && <SearchFigures section={section} />}
      {ads && showsAds && <AdsFigures ads={ads} />}
      {section && <CalendarCard calendar={section.calendar} />}
      <Footer data={data} />
    </main>
  );
}
