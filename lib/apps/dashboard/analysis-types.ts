// The result type of each analysis that the dashboard shows. Only types are imported, so none of their code is bundled.
import type * as z from 'zod';
import type { adsAnalysis } from '../../analytics/analyses/ads.ts';
import type { alertsAnalysis } from '../../analytics/analyses/alerts.ts';
import type { brandAnalysis } from '../../analytics/analyses/brand.ts';
import type { cannibalizationAnalysis } from '../../analytics/analyses/cannibalization.ts';
import type { changesAnalysis } from '../../analytics/analyses/changes.ts';
import type { coverageAnalysis } from '../../analytics/analyses/coverage.ts';
import type { decayAnalysis } from '../../analytics/analyses/decay.ts';
import type { impactAnalysis } from '../../analytics/analyses/impact.ts';
import type { opportunitiesAnalysis } from '../../analytics/analyses/opportunities.ts';
import type { paidOrganicAnalysis } from '../../analytics/analyses/paid-organic.ts';
import type { sitesAnalysis } from '../../analytics/analyses/sites.ts';
import type { summaryAnalysis } from '../../analytics/analyses/summary.ts';
import type { topAnalysis } from '../../analytics/analyses/top.ts';
import type { trendAnalysis } from '../../analytics/analyses/trend.ts';
import type { AnalysisResult } from '../../analytics/analysis.ts';

interface AnalysesByName {
  ads: typeof adsAnalysis;
  alerts: typeof alertsAnalysis;
  brand: typeof brandAnalysis;
  cannibalization: typeof cannibalizationAnalysis;
  changes: typeof changesAnalysis;
  coverage: typeof coverageAnalysis;
  decay: typeof decayAnalysis;
  impact: typeof impactAnalysis;
  opportunities: typeof opportunitiesAnalysis;
  'paid-organic': typeof paidOrganicAnalysis;
  sites: typeof sitesAnalysis;
  summary: typeof summaryAnalysis;
  top: typeof topAnalysis;
  trend: typeof trendAnalysis;
}

export type AnalysisName = keyof AnalysesByName;
export type AnalysisRow<Name extends AnalysisName> = z.output<AnalysesByName[Name]['rowSchema']>;
export type AnalysisResultByName<Name extends AnalysisName> = AnalysisResult<AnalysisRow<Name>>;
