import type { AnalysisRow } from '../analysis-types.ts';
import { type Dimension, DIMENSION_LABELS } from '../filters.ts';
import { formatCount, formatSigned } from '../format.ts';
import { SignedCount } from './change-badge.tsx';
import type { TableColumn } from './data-table.tsx';
import { ValueLabel } from './value-label.tsx';

type ChangeRow = AnalysisRow<'changes'>;

export function buildChangeColumns(
  dimension: Dimension,
  buildValueHref?: (value: string) => string,
): TableColumn<ChangeRow>[] {
  function renderValue(row: ChangeRow) {
    if (row.is_remainder) return <span class="muted">Not itemised by Google</span>;
    if (row.is_other) return <span class="muted">All other rows</span>;
    return (
      <>
        <ValueLabel dimension={dimension} value={row.value} buildValueHref={buildValueHref} />{' '}
        {row.is_one_day && <span class="badge warning">Mostly one day</span>}
      </>
    );
  }
  return [
    { id: 'value', header: DIMENSION_LABELS[dimension], isText: true, renderCell: renderValue },
    { id: 'click_change', header: 'Change', renderCell: (row) => <SignedCount value={row.click_change} /> },
    { id: 'demand_effect', header: 'Demand', renderCell: (row) => formatSigned(row.demand_effect) },
    { id: 'position_effect', header: 'Position', renderCell: (row) => formatSigned(row.position_effect) },
    { id: 'ctr_effect', header: 'CTR', renderCell: (row) => formatSigned(row.ctr_effect) },
    { id: 'clicks', header: 'Clicks', renderCell: (row) => formatCount(row.clicks) },
  ];
}
