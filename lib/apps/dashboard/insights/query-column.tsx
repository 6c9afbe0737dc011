import type { TableColumn } from '../components/data-table.tsx';
import { ValueLabel } from '../components/value-label.tsx';
import { buildEvidenceHref } from '../filters.ts';
import type { View } from '../view-state.ts';

interface QueryRow {
  query: string;
  site_url?: string;
}

/** A column of queries, each linked to its pages in the explorer. */
export function buildQueryColumn(view: View): TableColumn<QueryRow> {
  const renderCell = ({ query, site_url: site = view.parameters.site }: QueryRow) => (
    <ValueLabel
      dimension="query"
      value={query}
      buildValueHref={(value) => buildEvidenceHref(view, 'query', value, { site })}
    />
  );
  return { id: 'query', header: 'Query', isText: true, renderCell };
}
