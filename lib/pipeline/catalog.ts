// The catalog lists every report that was ever synced, so that one removed from the config can be replayed or purged.
import { accountReports, buildAccountViews } from '../core/accounts.ts';
import { UsageError } from '../core/errors.ts';
import type { ObjectStore } from '../core/ports.ts';
import type { Report } from '../core/report.ts';
import type { Connector } from '../core/source.ts';
import type { Dialect, WarehouseSchema } from '../core/warehouse.ts';
import { isSameCatalog, readCatalogReports, writeCatalogReports } from '../storage/catalog.ts';

interface CatalogPorts {
  store: ObjectStore;
  sources: readonly Connector[];
}

export interface Catalog {
  reports: Report[];
  /** By table: an error for each report whose configured `definition` differs from the stored one. */
  conflicts: Map<string, UsageError>;
}

function createConflictError(storedReport: Report, configuredReport: Report): UsageError {
  return new UsageError(
    `The report "${configuredReport.name}" has changed, so ${configuredReport.table} would mix rows of two definitions. ` +
      `It was: ${storedReport.definition}`,
    'Give the changed report a new name, or restore its definition.',
  );
}

/** A configured report replaces the stored report for its table, unless their definitions conflict. */
function mergeCatalog(storedReports: readonly Report[], sources: readonly Connector[]): Catalog {
  const reportsByTable = new Map(storedReports.map((report) => [report.table, report]));
  const conflicts = new Map<string, UsageError>();
  const configuredReports = [...accountReports, ...sources.flatMap((source) => source.reports)];
  for (const report of configuredReports) {
    const storedReport = reportsByTable.get(report.table);
    if (storedReport && storedReport.definition !== report.definition) {
      if (sources.some((source) => source.acceptsStoredReport?.(storedReport))) continue;
      conflicts.set(report.table, createConflictError(storedReport, report));
    } else {
      reportsByTable.set(report.table, report);
    }
  }
  return { reports: [...reportsByTable.values()], conflicts };
}

/** Returns the stored catalog merged with the configured reports. */
export async function readCatalog({ store, sources }: CatalogPorts): Promise<Catalog> {
  return mergeCatalog(await readCatalogReports(store), sources);
}

/** Like `readCatalog`, and stores the result if it changed. The caller must hold the run lease. */
export async function updateCatalog({ store, sources }: CatalogPorts): Promise<Catalog> {
  const storedReports = await readCatalogReports(store);
  const catalog = mergeCatalog(storedReports, sources);
  if (!isSameCatalog(catalog.reports, storedReports)) await writeCatalogReports(store, catalog.reports);
  return catalog;
}

export async function loadWarehouseSchema(ports: CatalogPorts, dialect: Dialect): Promise<WarehouseSchema> {
  const { reports } = await readCatalog(ports);
  const sourceViews = ports.sources.flatMap((source) => source.buildViews?.(dialect) ?? []);
  return { reports, views: [...buildAccountViews(dialect), ...sourceViews] };
}
