import { AnalysisTable } from '../components/analysis-table.tsx';
import { formatCount, formatDecimal, formatMoney } from '../format.ts';
import { getUncomparedParameters, type InsightProps } from './insight.ts';
import { buildQueryColumn } from './query-column.tsx';

export function PaidOrganicInsight({ view }: InsightProps) {
  return (
    <AnalysisTable
      view={view}
      name="paid-organic"
      parameters={getUncomparedParameters(view)}
      label="Paid search terms beside organic results"
      renderSummary={() => (
        <p class="lead">
          Paid search terms, beside their organic results. A costly term that already ranks first may not need its ad.
        </p>
      )}
      columns={[
        buildQueryColumn(view),
        { id: 'cost', header: 'Cost', renderCell: (row) => formatMoney(row.cost, row.currency_code) },
        { id: 'paid_clicks', header: 'Paid clicks', renderCell: (row) => formatCount(row.paid_clicks) },
        { id: 'organic_clicks', header: 'Organic clicks', renderCell: (row) => formatCount(row.organic_clicks) },
        {
          id: 'organic_position',
          header: 'Organic position',
          renderCell: (row) => formatDecimal(row.organic_position),
        },
        { id: 'conversions', header: 'Conversions', renderCell: (row) => formatDecimal(row.conversions) },
      ]}
      emptyText="No paid search term on a day that both sources have."
    />
  );
}
