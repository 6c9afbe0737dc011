import type { Dialect, View } from '../../../core/warehouse.ts';
import { buildColumnList, DAY_COLUMNS, buildMetricColumns, buildSelectList } from '../../../analytics/sql.ts';

const buildRollupView = (dialect: Dialect, dimension: string, description: string): View => ({
  name: `gsc_by_${dimension}`,
  description,
  select: `SELECT ${buildSelectList('f', [...DAY_COLUMNS, dimension])},
  ${buildMetricColumns(dialect, 'f')},
  MAX(f.data_state) AS data_state, MAX(f.fetched_at) AS fetched_at, MAX(f.loaded_at) AS loaded_at
FROM ${dialect.qualifyTable('gsc_by_country_device')} AS f
GROUP BY ${buildColumnList('f', [...DAY_COLUMNS, dimension])}`,
});

export const buildRollupViews = (dialect: Dialect): View[] => [
  buildRollupView(dialect, 'country', 'Each country, by day.'),
  buildRollupView(dialect, 'device', 'Each device, by day. Discover has one row a day, with a NULL device.'),
];
