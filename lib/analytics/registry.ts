import type * as z from 'zod';
import { suggestChoice } from '../core/config-schemas.ts';
import { UsageError } from '../core/errors.ts';
import { adsAnalysis } from './analyses/ads.ts';
import { alertsAnalysis } from './analyses/alerts.ts';
import { brandAnalysis } from './analyses/brand.ts';
import { cannibalizationAnalysis } from './analyses/cannibalization.ts';
import { changesAnalysis } from './analyses/changes.ts';
import { coverageAnalysis } from './analyses/coverage.ts';
import { decayAnalysis } from './analyses/decay.ts';
import { impactAnalysis } from './analyses/impact.ts';
import { opportunitiesAnalysis } from './analyses/opportunities.ts';
import { paidOrganicAnalysis } from './analyses/paid-organic.ts';
import { sitesAnalysis } from './analyses/sites.ts';
import { summaryAnalysis } from './analyses/summary.ts';
import { topAnalysis } from './analyses/top.ts';
import { trendAnalysis } from './analyses/trend.ts';
import type { Analysis, AnalysisContext, AnalysisResult } from './analysis.ts';
import { addEngineSelection } from './search-engines.ts';

export const analyses: readonly Analysis[] = [
  addEngineSelection(summaryAnalysis),
  addEngineSelection(trendAnalysis),
  addEngineSelection(topAnalysis),
  addEngineSelection(sitesAnalysis),
  changesAnalysis,
  brandAnalysis,
  opportunitiesAnalysis,
  cannibalizationAnalysis,
  decayAnalysis,
  impactAnalysis,
  addEngineSelection(alertsAnalysis, { sharesPeriod: false }),
  paidOrganicAnalysis,
  adsAnalysis,
  coverageAnalysis,
];

/** Throws UsageError for an unknown `name`. */
export function getAnalysis(name: string): Analysis {
  const analysis = analyses.find((candidate) => candidate.name === name);
  if (analysis) return analysis;
  const names = analyses.map((candidate) => candidate.name);
  throw new UsageError(`There is no analysis "${name}".`, suggestChoice(name, names));
}

function describeIssue(analysis: Analysis, issue: z.core.$ZodIssue): string {
  if (issue.code === 'unrecognized_keys') return `${analysis.name} does not take ${issue.keys.join(' or ')}.`;
  return `${issue.path.join('.')}: ${issue.message}`;
}

/** Throws UsageError if `input` is invalid. It needs no warehouse, so a caller can validate before it connects. */
export function parseAnalysisInput(analysis: Analysis, input: unknown): Record<string, unknown> {
  const { data, error } = analysis.inputSchema.safeParse(input);
  if (data) return data;
  throw new UsageError(
    error.issues.map((issue) => describeIssue(analysis, issue)).join(' '),
    `The parameters of ${analysis.name} are: ${Object.keys(analysis.inputSchema.shape).join(', ')}.`,
  );
}

/** Validates `input` and runs the analysis `name`. Each row has exactly the columns of its `rowSchema`, in order. */
export async function runAnalysis(name: string, input: unknown, context: AnalysisContext): Promise<AnalysisResult> {
  const analysis = getAnalysis(name);
  const result = await analysis.execute(parseAnalysisInput(analysis, input), context);
  const columns = Object.keys(analysis.rowSchema.shape);
  return {
    ...result,
    rows: result.rows.map((row) => Object.fromEntries(columns.map((column) => [column, row[column]]))),
  };
}
