import { AnalysisTable } from '../components/analysis-table.tsx';
import { buildChangeColumns } from '../components/change-columns.tsx';
import { ParameterSelect } from '../components/form-controls.tsx';
import { WaterfallChart } from '../components/waterfall-chart.tsx';
import { buildEvidenceHref, getFilteredParameters, listDimensionOptions } from '../filters.ts';
import type { InsightProps } from './insight.ts';

export function ChangesInsight({ view, accounts }: InsightProps) {
  const options = listDimensionOptions(accounts).filter(([dimension]) => dimension !== 'appearance');
  const dimension = options.find(([value]) => value === view.parameters.dimension)?.[0] ?? 'query';
  return (
    <AnalysisTable
      key={dimension}
      view={view}
      name="changes"
      parameters={{ ...getFilteredParameters(view), dimension }}
      label="Changes in clicks"
      columns={buildChangeColumns(dimension, (value) => buildEvidenceHref(view, dimension, value))}
      controls={<ParameterSelect view={view} name="dimension" label="Split by" options={options} />}
      renderSummary={({ rows }) => rows.length > 0 && <WaterfallChart rows={rows} />}
      emptyText="No day can be compared. Choose a comparison period that has data."
    />
  );
}
