import type { AnalysisRow } from '../../dashboard/analysis-types.ts';
import { ADS_COLUMNS, AdsTotals } from '../../dashboard/components/ads-figures.tsx';
import { Notes } from '../../dashboard/components/card.tsx';
import type { TableColumn } from '../../dashboard/components/data-table.tsx';
import type { AdsSection } from '../model.ts';
import { TableCard } from './table-card.tsx';

const buildColumns = (header: string): TableColumn<AnalysisRow<'ads'>>[] => [
  { id: 'value', header, isText: true, renderCell: (row) => <bdi>{row.value ?? row.id}</bdi> },
  ...ADS_COLUMNS,
];

export function AdsFigures({ ads: { totals, campaigns, searchTerms } }: { ads: AdsSection }) {
  return (
    <>
      <section class="stack ads-totals">
        <h2>Google Ads</h2>
        {totals.rows.map((row) => (
          <AdsTotals key={row.currency_code} row={row} />
        ))}
        <Notes notes={totals.notes} />
      </section>
      <div class="columns">
        <TableCard title="Campaigns" columns={buildColumns('Campaign')} table={campaigns} shownNotes={totals.notes} />
        <TableCard
          title="Paid search terms"
          columns={buildColumns('Search term')}
          table={searchTerms}
          shownNotes={totals.notes}
        />
      </div>
    </>
  );
}
