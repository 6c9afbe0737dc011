import type { AnalysisRow } from '../analysis-types.ts';
import { AnalysisTable } from '../components/analysis-table.tsx';
import { formatCount, formatDecimal, formatPercent } from '../format.ts';
import { getUncomparedParameters, type InsightProps } from './insight.ts';
import { buildQueryColumn } from './query-column.tsx';

const describeTarget = (row: AnalysisRow<'opportunities'>): string =>
  row.kind === 'low_ctr'
    ? `Raise CTR to ${formatPercent(row.target_ctr)}`
    : `Reach position ${formatCount(row.target_position)}`;

export function OpportunitiesInsight({ view }: InsightProps) {
  return (
    <AnalysisTable
      view={view}
      name="opportunities"
      parameters={getUncomparedParameters(view)}
      label="Opportunities"
      renderSummary={() => (
        <p class="lead">
          These queries rank just below the top results, or are clicked less often than the site’s other queries at
          their position.
        </p>
      )}
      columns={[
        buildQueryColumn(view),
        { id: 'clicks_to_gain', header: 'Clicks to gain', renderCell: (row) => formatCount(row.clicks_to_gain) },
        { id: 'kind', header: 'How', renderCell: describeTarget },
        { id: 'position', header: 'Position', renderCell: (row) => formatDecimal(row.position) },
        { id: 'ctr', header: 'CTR', renderCell: (row) => formatPercent(row.ctr) },
        { id: 'impressions', header: 'Impressions', renderCell: (row) => formatCount(row.impressions) },
      ]}
      emptyText="No query has enough impressions to gain clicks in this period."
    />
  );
}
