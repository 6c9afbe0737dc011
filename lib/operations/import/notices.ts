import { omitsAnonymizedSearches } from '../../core/import-destination.ts';
import type { Deployment } from '../deployment.ts';
import { listSites, type StagedSlices } from './slices.ts';
import { describeFiles, type StagedTable } from './stage.ts';

function buildTableNotices(stagedTable: StagedTable, allGroups: StagedSlices[]): string[] {
  const { layout } = stagedTable;
  if (layout.isBulkExport) return [];
  const { dimensions, aggregation } = layout;
  const fileNames = describeFiles(stagedTable);
  const groups = allGroups.filter((group) => group.stagedTable === stagedTable);
  const notices: string[] = [];

  const hasTargetWithSameGrain = groups.some(
    ({ target }) => target.aggregation === aggregation && target.dimensions.length === dimensions.length,
  );
  if (!hasTargetWithSameGrain) {
    const aggregationSetting =
      aggregation === 'page' && !dimensions.includes('page') ? ', aggregationType: byPage' : '';
    notices.push(
      `No table has the dimensions of ${fileNames}. To keep those rows, add the custom report ` +
        `{ name: …, dimensions: [${dimensions.join(', ')}]${aggregationSetting} } and import again.`,
    );
  }
  for (const { target, slices } of groups) {
    if (slices.length === 0 || omitsAnonymizedSearches(target) || !omitsAnonymizedSearches(layout)) continue;
    notices.push(`${fileNames} omits anonymised searches, so its days in ${target.report.table} are marked capped.`);
  }
  return notices;
}

function buildSiteNotices({ config, sources }: Deployment, groups: StagedSlices[]): string[] {
  const source = sources.find(({ name }) => name === groups[0]?.target.report.source);
  return listSites(groups)
    .filter((site) => !config.accounts.some(({ id }) => source?.properties.covers(id, site)))
    .map((site) => `${site} belongs to no account, so no account's views include it. Select sites with --site.`);
}

/** Describes the input data that is aggregated away, marked as capped, or absent from every account's views. */
export function buildNotices(deployment: Deployment, stagedTables: StagedTable[], groups: StagedSlices[]): string[] {
  const tableNotices = stagedTables.flatMap((stagedTable) => buildTableNotices(stagedTable, groups));
  return [...tableNotices, ...buildSiteNotices(deployment, groups)];
}
