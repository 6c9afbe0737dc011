// Reads the status of each site's days, and selects the days that an analysis counts.
import { type Day, type DayRange, listDays } from '../core/dates.ts';
import { queryRows } from './analysis.ts';
import type { Scope, Site } from './scope.ts';
import { buildInCondition, buildRangesCondition, buildSelectList } from './sql.ts';
import type { FactTable } from './tables.ts';

/** From best to worst. */
export const DAY_STATUSES = ['complete', 'partial', 'capped', 'fresh', 'missing'] as const;
export type DayStatus = (typeof DAY_STATUSES)[number];

export interface SliceCoverage {
  status: DayStatus;
  clicks: number;
  impressions: number;
  /** The provider's own total for the slice, where it is known. */
  control_clicks: number | null;
}

interface CoverageRow extends SliceCoverage {
  site_url: string;
  report: string;
  date: Day;
}

/** For each site's URL, days in ascending order. */
export type DaySelection = Map<string, Day[]>;

export interface ComparedDays {
  current: DaySelection;
  previous: DaySelection;
}

export const KNOWN_STATUSES: DayStatus[] = ['complete', 'partial', 'capped'];

export class Coverage {
  readonly #scope: Scope;
  /** By report, site and day. */
  readonly #slices = new Map<string, Map<string, Map<Day, SliceCoverage>>>();
  readonly #nestedSites: Map<Site, Site[]>;

  constructor(scope: Scope, rows: readonly CoverageRow[]) {
    this.#scope = scope;
    for (const row of rows) {
      const slicesBySite = this.#slices.getOrInsertComputed(row.report, () => new Map());
      slicesBySite.getOrInsertComputed(row.site_url, () => new Map()).set(row.date, row);
    }
    const nestedSites = scope.sites.filter(({ widerUrls }) => widerUrls.length > 0);
    this.#nestedSites = new Map(
      scope.sites.map((site) => [site, nestedSites.filter(({ widerUrls }) => widerUrls.includes(site.url))]),
    );
  }

  /** Runs at most one query, for `tables` and the totals. */
  static async load(scope: Scope, tables: readonly FactTable[], ranges: readonly DayRange[]): Promise<Coverage> {
    const { dialect } = scope;
    const reports = new Set([scope.tables.totals, ...tables].map(({ report }) => report));
    const sql = `SELECT ${buildSelectList('c', ['site_url', 'report', 'date', 'status', 'clicks', 'impressions', 'control_clicks'])}
FROM ${scope.tables.buildCoverageSource(dialect)} AS c
WHERE c.search_type = ${dialect.quoteLiteral(scope.searchType)} AND ${buildInCondition(dialect, 'c.report', [...reports])}
  AND ${buildRangesCondition('c.date', ranges)}`;
    const urls = scope.sites.map(({ url }) => url);
    if (!scope.coverageCache) {
      const siteCondition = buildInCondition(dialect, 'c.site_url', urls);
      return new Coverage(scope, await queryRows<CoverageRow>(scope, `${sql} AND ${siteCondition}`));
    }
    const accountIds = scope.config.accounts.map(({ id }) => id);
    const accountsSql = `${sql} AND c.site_url IN (SELECT a.property FROM ${dialect.qualifyTable('account_streams')} AS a
  WHERE ${buildInCondition(dialect, 'a.account_id', accountIds)})`;
    const rowsByUrl = await scope.coverageCache.getOrInsertComputed(accountsSql, async () =>
      Map.groupBy(await queryRows<CoverageRow>(scope, accountsSql), (row) => row.site_url),
    );
    return new Coverage(
      scope,
      urls.flatMap((url) => (rowsByUrl.get(url) ?? []) as CoverageRow[]),
    );
  }

  /** Returns undefined for a day outside the history that the site's accounts keep. */
  getSlice(site: Site, table: FactTable, day: Day): SliceCoverage | undefined {
    const startDate = site.startDates.get(table.table);
    if (startDate === undefined || day < startDate) return undefined;
    return this.#slices.get(table.report)?.get(site.url)?.get(day);
  }

  /** Returns the worst status among `tables`, or undefined if one of them has no slice. */
  getStatus(site: Site, tables: readonly FactTable[], day: Day): DayStatus | undefined {
    let worstIndex = 0;
    for (const table of tables) {
      const slice = this.getSlice(site, table, day);
      if (!slice) return undefined;
      worstIndex = Math.max(worstIndex, DAY_STATUSES.indexOf(slice.status));
    }
    return DAY_STATUSES[worstIndex];
  }

  /**
   * Whether the day is final and has been read. A day without impressions on which a nested site has some is not known:
   * the provider had not yet begun to collect the wider site's data.
   */
  isKnown(site: Site, tables: readonly FactTable[], day: Day): boolean {
    if (!KNOWN_STATUSES.includes(this.getStatus(site, tables, day) ?? 'missing')) return false;
    const getImpressions = (candidate: Site) => this.getSlice(candidate, this.#scope.tables.totals, day)?.impressions;
    return getImpressions(site) !== 0 || !this.#nestedSites.get(site)?.some(getImpressions);
  }

  /** Whether every site that counts on `day` and has history for it has one of `statuses`. */
  hasOnlyStatuses(
    statuses: readonly DayStatus[],
    tables: readonly FactTable[],
    day: Day,
    sites = this.#scope.sites,
  ): boolean {
    return sites.every((site) => {
      const status = this.getStatus(site, tables, day);
      if (!status || statuses.includes(status)) return true;
      return sites.some((widerSite) => site.widerUrls.includes(widerSite.url) && this.isKnown(widerSite, tables, day));
    });
  }

  /** Selects each site's known days in `range`, except those on which a wider site is selected. */
  selectKnownDays(tables: readonly FactTable[], range: DayRange, sites = this.#scope.sites): DaySelection {
    const days = listDays(range);
    const indexes = selectIndexes(sites, days.length, (site, index) => this.isKnown(site, tables, days[index]!));
    return toDaySelection(indexes, days);
  }

  /**
   * Selects each site's days whose counterpart, at the same offset in the other range, is known too. The surplus days of
   * the longer range, such as the 31st of a month, count only if the shorter range is compared through its last day.
   */
  selectComparedDays(
    tables: readonly FactTable[],
    range: DayRange,
    previousRange: DayRange,
    sites = this.#scope.sites,
  ): ComparedDays {
    const currentDays = listDays(range);
    const previousDays = listDays(previousRange);
    const lastPairIndex = Math.min(currentDays.length, previousDays.length) - 1;
    const isPairKnown = (site: Site, index: number) =>
      [currentDays[index], previousDays[index]].every((day) => day === undefined || this.isKnown(site, tables, day));
    const indexes = selectIndexes(
      sites,
      Math.max(currentDays.length, previousDays.length),
      (site, index) => isPairKnown(site, index) && (index <= lastPairIndex || isPairKnown(site, lastPairIndex)),
    );
    return { current: toDaySelection(indexes, currentDays), previous: toDaySelection(indexes, previousDays) };
  }
}

/** Returns, for each site's URL, the usable indexes below `count` that no wider site uses. */
function selectIndexes(
  sites: readonly Site[],
  count: number,
  isUsable: (site: Site, index: number) => boolean,
): Map<string, Set<number>> {
  const indexesByUrl = new Map<string, Set<number>>();
  for (const site of sites) {
    const indexes = new Set<number>();
    for (let index = 0; index < count; index++) {
      if (isUsable(site, index) && !site.widerUrls.some((url) => indexesByUrl.get(url)?.has(index))) indexes.add(index);
    }
    indexesByUrl.set(site.url, indexes);
  }
  return indexesByUrl;
}

function toDaySelection(indexesByUrl: Map<string, Set<number>>, days: readonly Day[]): DaySelection {
  const entries = [...indexesByUrl].map(
    ([url, indexes]) => [url, days.filter((_, index) => indexes.has(index))] as const,
  );
  return new Map(entries.filter(([, selectedDays]) => selectedDays.length > 0));
}

/** Counts the days on which at least one site is selected. */
export const countSelectedDays = (selection: DaySelection): number => new Set([...selection.values()].flat()).size;
