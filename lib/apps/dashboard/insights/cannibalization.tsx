import type { AnalysisRow } from '../analysis-types.ts';
import { AnalysisTable } from '../components/analysis-table.tsx';
import { ValueLabel } from '../components/value-label.tsx';
import { buildEvidenceHref } from '../filters.ts';
import { formatCount, formatDecimal } from '../format.ts';
import { getUncomparedParameters, type InsightProps } from './insight.ts';
import { buildQueryColumn } from './query-column.tsx';

export function CannibalizationInsight({ view }: InsightProps) {
  const renderPages = ({ pages, query, site_url }: AnalysisRow<'cannibalization'>) =>
    pages.map(({ page, position }) => (
      <div key={page}>
        <ValueLabel
          dimension="page"
          value={page}
          buildValueHref={(value) => buildEvidenceHref(view, 'page', value, { site: site_url, query })}
        />{' '}
        <span class="muted">position {formatDecimal(position)}</span>
      </div>
    ));
  return (
    <AnalysisTable
      view={view}
      name="cannibalization"
      parameters={getUncomparedParameters(view)}
      label="Queries with competing pages"
      renderSummary={() => (
        <p class="lead">
          Google alternates between several pages for these queries. One strong page would probably earn more clicks.
        </p>
      )}
      columns={[
        buildQueryColumn(view),
        { id: 'pages', header: 'Pages', isText: true, renderCell: renderPages },
        { id: 'clicks_at_stake', header: 'Clicks at stake', renderCell: (row) => formatCount(row.clicks_at_stake) },
        { id: 'clicks', header: 'Clicks', renderCell: (row) => formatCount(row.clicks) },
      ]}
      emptyText="No pages compete for a query."
    />
  );
}
