import type { ReportRenderer } from '../operations/html-reports.ts';

/** Imports the report and the analyses on first use, so that other commands start fast. */
export const renderReport: ReportRenderer = async (...args) => {
  const renderer = await import('../apps/report/render-report.ts');
  return renderer.renderReport(...args);
};
