import type { ComparedMetrics } from '../../../analytics/metrics.ts';
import { METRIC_NAMES, METRICS } from '../metrics.ts';
import { SignedCount } from './change-badge.tsx';
import type { TableColumn } from './data-table.tsx';

/** Returns the columns for clicks, their change if `isCompared`, impressions, CTR and position. */
export function buildMetricColumns<Row extends ComparedMetrics>(isCompared: boolean): TableColumn<Row>[] {
  const columns = METRIC_NAMES.map((metric): TableColumn<Row> => ({
    id: `period_${metric}`,
    header: METRICS[metric].label,
    isSortable: true,
    renderCell: (row) => METRICS[metric].formatValue(row[`period_${metric}`]),
  }));
  const changeColumn: TableColumn<Row> = {
    id: 'click_change',
    header: 'Change',
    isSortable: true,
    renderCell: (row) => <SignedCount value={row.click_change} />,
  };
  return isCompared ? columns.toSpliced(1, 0, changeColumn) : columns;
}
