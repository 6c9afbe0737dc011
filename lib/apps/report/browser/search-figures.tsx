import type { Note } from '../../../analytics/analysis.ts';
import { listDays } from '../../../core/dates.ts';
import { AlertList } from '../../dashboard/components/alert-list.tsx';
import { Card, Notes } from '../../dashboard/components/card.tsx';
import { buildChangeColumns } from '../../dashboard/components/change-columns.tsx';
import { CoverageCalendar } from '../../dashboard/components/coverage-calendar.tsx';
import { DataTable } from '../../dashboard/components/data-table.tsx';
import { MetricCards } from '../../dashboard/components/metric-cards.tsx';
import { TrendChart } from '../../dashboard/components/trend-chart.tsx';
import { WaterfallChart } from '../../dashboard/components/waterfall-chart.tsx';
import { DIMENSION_PLURALS } from '../../dashboard/filters.ts';
import { formatDateRange } from '../../dashboard/format.ts';
import { METRIC_NAMES, METRICS } from '../../dashboard/metrics.ts';
import type { Section } from '../model.ts';
import { buildBrandColumns, buildSiteColumns, buildTopColumns, buildYearColumns } from './columns.tsx';
import { listNewNotes, TableCard } from './table-card.tsx';

const SMALL_CHART_HEIGHT = 170;

/** Only the chart of clicks lists the events. A metric that Google does not report has no chart. */
function TrendCards({ trend }: Pick<Section, 'trend'>) {
  const otherMetrics = METRIC_NAMES.filter(
    (metric) => metric !== 'clicks' && trend.rows.some((row) => row[metric] !== null),
  );
  return (
    <>
      <Card title="Clicks">
        <TrendChart trend={trend} metric="clicks" height={240} />
      </Card>
      <div class="columns small-charts">
        {otherMetrics.map((metric) => (
          <Card key={metric} title={METRICS[metric].label}>
            <TrendChart trend={{ ...trend, events: [] }} metric={metric} height={SMALL_CHART_HEIGHT} />
          </Card>
        ))}
      </div>
    </>
  );
}

function ChangeCards({ section: { clickEffects, largestChanges, summary } }: { section: Section }) {
  if (clickEffects.rows.length === 0) return null;
  return (
    <>
      <Card title="Why clicks changed">
        <WaterfallChart rows={clickEffects.rows} />
        <Notes notes={listNewNotes(clickEffects.notes, summary.notes)} />
      </Card>
      <div class="columns">
        {(['query', 'page'] as const).map((dimension) => (
          <TableCard
            key={dimension}
            title={`${DIMENSION_PLURALS[dimension]} that gained and lost the most`}
            columns={buildChangeColumns(dimension)}
            table={largestChanges[dimension]}
            shownNotes={[...summary.notes, ...clickEffects.notes]}
          />
        ))}
      </div>
    </>
  );
}

function YearCards({ summary, monthlyTrend, shownNotes }: NonNullable<Section['yearOnYear']> & { shownNotes: Note[] }) {
  const rows = METRIC_NAMES.map((metric) => ({ metric }));
  return (
    <div class="columns">
      <Card title="Year on year" aside={<span class="muted">against {formatDateRange(summary.period.previous!)}</span>}>
        <DataTable label="Year on year" columns={buildYearColumns(summary.rows[0]!)} rows={rows} emptyText="" />
        <Notes notes={listNewNotes(summary.notes, shownNotes)} />
      </Card>
      <Card title="Clicks by month">
        <TrendChart trend={monthlyTrend} metric="clicks" height={SMALL_CHART_HEIGHT} />
      </Card>
    </div>
  );
}

export function SearchFigures({ section }: { section: Section }) {
  const { summary, alerts, sites, topTables, brand, yearOnYear } = section;
  const totals = summary.rows[0]!;
  const isCompared = totals.previous_clicks !== null;
  const shownNotes = summary.notes;
  return (
    <>
      <MetricCards totals={totals} />
      <Notes notes={shownNotes} />
      {alerts.length > 0 && (
        <Card title="Needs attention">
          <AlertList alerts={alerts} />
        </Card>
      )}
      <TrendCards trend={section.trend} />
      <TableCard
        title="Sites"
        columns={buildSiteColumns(isCompared)}
        table={{ rows: sites, notes: [] }}
        shownNotes={[]}
      />
      <ChangeCards section={section} />
      {yearOnYear && <YearCards {...yearOnYear} shownNotes={shownNotes} />}
      <div class="columns">
        {topTables.map((table) => (
          <TableCard
            key={table.dimension}
            title={DIMENSION_PLURALS[table.dimension]}
            columns={buildTopColumns(table.dimension, isCompared)}
            table={table}
            shownNotes={shownNotes}
          />
        ))}
        {brand && (
          <TableCard
            title="Brand and non-brand"
            columns={buildBrandColumns(isCompared)}
            table={brand}
            shownNotes={shownNotes}
          />
        )}
      </div>
    </>
  );
}

export function CalendarCard({ calendar: { period, statusRanges } }: Pick<Section, 'calendar'>) {
  const rows = statusRanges.flatMap((range) => listDays(range).map((date) => ({ ...range, date })));
  return (
    <Card title="How complete the data is" aside={<span class="muted">{formatDateRange(period)}</span>}>
      <CoverageCalendar rows={rows} period={period} />
    </Card>
  );
}
