// The JSON embedded in the report: `loadReportData` produces it, and the browser script draws it.
import type { Note, Period } from '../../analytics/analysis.ts';
import type { DayStatus } from '../../analytics/coverage.ts';
import type { Day, DayRange } from '../../core/dates.ts';
import type { AnalysisName, AnalysisResultByName, AnalysisRow } from '../dashboard/analysis-types.ts';

/** The `site` of a section that covers all sites. */
export const ALL_SITES = '';

export type TopDimension = 'query' | 'page' | 'pageGroup' | 'queryGroup' | 'country' | 'device';

/** The rows of an analysis, with the notes that qualify them. */
export interface ResultTable<Name extends AnalysisName> {
  rows: AnalysisRow<Name>[];
  notes: Note[];
}

/** Consecutive days that have one status in the same reports. */
export interface StatusRange extends DayRange {
  status: DayStatus;
  reports: string[];
}

/** The figures of one site, or of all sites, for one search type. */
export interface Section {
  site: string;
  searchType: string;
  summary: ResultTable<'summary'>;
  trend: AnalysisResultByName<'trend'>;
  alerts: AnalysisRow<'alerts'>[];
  /** Empty unless `site` is ALL_SITES. */
  sites: AnalysisRow<'sites'>[];
  /** Rows that add up to the whole change in clicks. Empty if nothing is compared. */
  clickEffects: ResultTable<'changes'>;
  /** The largest gains, then the largest losses. */
  largestChanges: Record<'query' | 'page', ResultTable<'changes'>>;
  topTables: (ResultTable<'top'> & { dimension: TopDimension })[];
  brand?: ResultTable<'brand'>;
  /** Absent if no day has a known counterpart a year earlier. */
  yearOnYear?: { summary: AnalysisResultByName<'summary'>; monthlyTrend: AnalysisResultByName<'trend'> };
  calendar: { period: DayRange; statusRanges: StatusRange[] };
}

export interface AdsSection {
  totals: ResultTable<'ads'>;
  campaigns: ResultTable<'ads'>;
  searchTerms: ResultTable<'ads'>;
}

export interface ReportData {
  account?: string;
  period: Period;
  generatedOn: Day;
  sections: Section[];
  ads?: AdsSection;
  /** The sites that have no section. */
  sitesWithoutData: string[];
}
