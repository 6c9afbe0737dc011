// Applies the rules of core/bulk-export.ts to the rows of one partition.
import type { MetricTotals } from '../../../core/archive.ts';
import {
  BULK_EXPORT_COLUMNS,
  BULK_EXPORT_POSITION_OFFSET,
  type BulkExportTable,
  listRequiredDimensions,
} from '../../../core/bulk-export.ts';
import { normalizeName } from '../../../core/config-schemas.ts';
import { TransientError } from '../../../core/errors.ts';
import { DIMENSIONS, type ImportTarget } from '../../../core/import-destination.ts';
import { matchesPropertyName } from '../../../core/property-names.ts';
import type { Row } from '../../../core/report.ts';
import type { RowBuffer } from '../../../core/source.ts';
import type { SearchType } from '../config.ts';
import { isFeedSearchType } from '../query-spec.ts';
import type { TableRow } from './api.ts';
import { RowSummer, type SumRow } from './row-summer.ts';

export interface OutputSpec {
  target: ImportTarget;
  searchType: string;
}

/** The sums for one report and search type. Its indexes refer to DIMENSIONS. */
interface OutputSums extends MetricTotals {
  dimensionIndexes: number[];
  requiredIndexes: number[];
  hasPosition: boolean;
  /** The number of the partition's rows that count in the report. */
  sourceRowCount: number;
  summer: RowSummer | undefined;
}

/** The totals of all of a search type's rows, and its outputs. */
interface SearchTypeSums extends MetricTotals {
  outputs: OutputSums[];
}

export function listTableColumns({ dimensions, positionColumn }: BulkExportTable): string[] {
  const fields = ['site', 'type', 'anonymized', 'clicks', 'impressions', ...dimensions] as const;
  return [...fields.map((field) => BULK_EXPORT_COLUMNS[field]), positionColumn];
}

function toReportRow(row: SumRow, dimensionCount: number, hasPosition: boolean): Row {
  const clicks = row[dimensionCount] as number;
  const impressions = row[dimensionCount + 1] as number;
  const positionSum = (row.pop() as number) + BULK_EXPORT_POSITION_OFFSET * impressions;
  const ctr = impressions > 0 ? clicks / impressions : null;
  const position = hasPosition && impressions > 0 ? positionSum / impressions : null;
  row.push(ctr, position, hasPosition ? positionSum : null, 'final');
  return row;
}

export class PartitionSums implements Disposable {
  /** In the order of the constructor's `specs`. */
  readonly outputs: OutputSums[];
  readonly #buffer: RowBuffer;
  readonly #site: string;
  readonly #columnIndexes: Record<keyof typeof BULK_EXPORT_COLUMNS | 'position', number>;
  /** By the normalized name of the search type. */
  readonly #sumsByType = new Map<string, SearchTypeSums>();
  /** By the export's spelling of the search type. */
  readonly #sumsByTypeValue = new Map<string | null, SearchTypeSums>();
  #matchedSiteValue: string | undefined;

  /** `columns` are the columns of the rows that `addRows` receives. Takes ownership of `buffer`. */
  constructor(
    site: string,
    table: BulkExportTable,
    columns: string[],
    specs: readonly OutputSpec[],
    buffer: RowBuffer,
  ) {
    this.#buffer = buffer;
    this.#site = site;
    const entries = Object.entries({ ...BULK_EXPORT_COLUMNS, position: table.positionColumn });
    this.#columnIndexes = Object.fromEntries(
      entries.map(([field, column]) => [field, columns.indexOf(column)]),
    ) as never;
    this.outputs = specs.map(({ target, searchType }) => {
      const isFeedType = isFeedSearchType(searchType as SearchType);
      const keyColumns = target.report.key as readonly string[];
      const output: OutputSums = {
        clicks: 0,
        impressions: 0,
        dimensionIndexes: keyColumns.map((column) => DIMENSIONS.findIndex((dimension) => dimension === column)),
        requiredIndexes: listRequiredDimensions(target, isFeedType).map((dimension) => DIMENSIONS.indexOf(dimension)),
        hasPosition: !isFeedType,
        sourceRowCount: 0,
        summer: undefined,
      };
      this.getTotals(searchType).outputs.push(output);
      return output;
    });
  }

  getTotals(searchType: string): SearchTypeSums {
    return this.#sumsByType.getOrInsert(normalizeName(searchType), { clicks: 0, impressions: 0, outputs: [] });
  }

  addRows(rows: readonly TableRow[], totalRowCount: number): void {
    const indexes = this.#columnIndexes;
    const getTotalsForValue = (value: string | null) => this.getTotals(value ?? '');
    for (const { f: cells } of rows) {
      if (!this.#isOwnSite(cells[indexes.site]!.v)) continue;
      const clicks = Number(cells[indexes.clicks]!.v);
      const impressions = Number(cells[indexes.impressions]!.v);
      const positionSum = Number(cells[indexes.position]!.v);
      if (Number.isNaN(clicks + impressions + positionSum)) {
        throw new TransientError('BigQuery returned a row whose clicks, impressions or position is not a number.');
      }
      if (clicks === 0 && impressions === 0) continue;

      const sums = this.#sumsByTypeValue.getOrInsertComputed(cells[indexes.type]!.v, getTotalsForValue);
      sums.clicks += clicks;
      sums.impressions += impressions;
      const isAnonymized = cells[indexes.anonymized]!.v === 'true';
      // In the order of DIMENSIONS. An empty value is NULL.
      const values = [
        (indexes.page >= 0 && cells[indexes.page]!.v) || null,
        (!isAnonymized && cells[indexes.query]!.v) || null,
        cells[indexes.country]!.v?.toLowerCase() || null,
        cells[indexes.device]!.v?.toUpperCase() || null,
      ];
      for (const output of sums.outputs) {
        if (output.requiredIndexes.some((index) => values[index] === null)) continue;
        const row: SumRow = [];
        for (const index of output.dimensionIndexes) row.push(values[index]!);
        row.push(clicks, impressions, positionSum);
        output.sourceRowCount++;
        output.clicks += clicks;
        output.impressions += impressions;
        output.summer ??= this.#createSummer(output, totalRowCount);
        output.summer.add(row);
      }
    }
  }

  /** Yields the rows of `output` in its report's columns. */
  *takeRows({ summer, dimensionIndexes, hasPosition }: OutputSums): Generator<Row[]> {
    for (const rows of summer?.takeSums() ?? []) {
      yield rows.map((row) => toReportRow(row, dimensionIndexes.length, hasPosition));
    }
  }

  [Symbol.dispose](): void {
    this.#buffer[Symbol.dispose]();
  }

  #createSummer(output: OutputSums, totalRowCount: number): RowSummer {
    const name = String(this.outputs.indexOf(output));
    return new RowSummer(this.#buffer, name, output.dimensionIndexes.length, totalRowCount);
  }

  #isOwnSite(siteValue: string | null): boolean {
    if (siteValue === this.#matchedSiteValue) return true;
    if (siteValue === null || !matchesPropertyName(siteValue, this.#site)) return false;
    this.#matchedSiteValue = siteValue;
    return true;
  }
}
