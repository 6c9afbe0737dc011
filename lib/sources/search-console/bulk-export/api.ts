// The two methods of BigQuery's REST API that read a table without running a query: tables.get and tabledata.list.
import pLimit from 'p-limit';
import * as z from 'zod';
import { type Day, MINUTE } from '../../../core/dates.ts';
import { PermanentError, QuotaError, TransientError, UnavailableError } from '../../../core/errors.ts';
import type { SecretRef } from '../../../core/ports.ts';
import type { ExtractContext } from '../../../core/source.ts';
import type { Quota } from '../../../core/task.ts';
import { type GoogleError, GoogleHttpClient, ResponseShapeError } from '../../google-common/http.ts';
import { getGoogleMessage, listErrorReasons, toProjectError } from '../../google-common/project-errors.ts';
import { OAUTH_SCOPES, signIn } from '../../google-common/sign-in.ts';
import { type ExportDataset, formatDataset } from './config.ts';

/** A page this long stays below BigQuery's limit of 10 MB, unless its URLs are long. */
const PAGE_ROW_COUNT = 20_000;
const MAX_CONCURRENT_PAGES = 4;
const MAX_ATTEMPTS = 3;
const TIMEOUT_MS = MINUTE;

/** Every value is a string or null. */
export interface TableRow {
  f: { v: string | null }[];
}

interface Page {
  totalRowCount: number;
  rows: TableRow[];
}

export interface TableSelection<Column extends string = string> {
  tableName: string;
  /** In the schema's order, which is the order of a row's values. */
  columns: Column[];
  /** The partition to read. Default: the whole table. */
  date?: Day;
}

const tableSchema = z.object({ schema: z.object({ fields: z.array(z.object({ name: z.string() })) }) });

/** Checks the rows in place, since a schema library would copy each. */
function parsePage(body: unknown, columnCount: number): Page {
  const { totalRows, rows = [] } = body as { totalRows?: unknown; rows?: TableRow[] };
  const hasRowCount = typeof totalRows === 'string' && /^\d+$/.test(totalRows);
  if (!hasRowCount || !rows.every((row) => row.f.length === columnCount)) throw new ResponseShapeError();
  return { totalRowCount: Number(totalRows), rows };
}

/** No error has a wider scope than its stream, so that the API is still read when the export cannot be. */
function classifyError(
  error: GoogleError,
  dataset: ExportDataset,
  loginLabel: string,
  quotas: readonly Quota[],
): Error {
  const { code: status } = error;
  const message = getGoogleMessage(error);
  const reasons = listErrorReasons(error).join(' ');
  const name = formatDataset(dataset);
  const projectError = toProjectError(error, { loginLabel, apiName: 'BigQuery', serviceId: 'bigquery.googleapis.com' });
  if (projectError) return new PermanentError('stream', projectError.message, projectError.fix);
  if (status === 429 || (status === 403 && /quota|limit/i.test(reasons))) {
    return new QuotaError(quotas[0]?.name ?? '', message);
  }
  if (status === 401 || /insufficientPermissions|SCOPE_INSUFFICIENT/.test(reasons)) {
    return new PermanentError(
      'stream',
      `The sign-in of ${loginLabel} does not cover BigQuery: ${message}`,
      'Run `searchlode auth` again, and allow access to your Google Cloud data.',
    );
  }
  if (status === 403) {
    return new PermanentError(
      'stream',
      `Cannot read the bulk export ${name}: ${message}`,
      `Grant ${loginLabel} the role BigQuery Data Viewer on that dataset.`,
    );
  }
  if (status === 404 && /Not found: Table/.test(message)) {
    return new UnavailableError(
      `The bulk export ${name} lacks a table: ${message}. A first export takes up to two days. In an older dataset, a default table expiration has deleted it.`,
    );
  }
  if (status === 404 || status === 400) {
    return new PermanentError(
      'stream',
      `Cannot read the bulk export ${name}: ${message}`,
      'Set `bulkExport` to the project and dataset that Search Console shows under Settings > Bulk data export.',
    );
  }
  return new TransientError(`BigQuery responded with HTTP ${status}: ${message}`);
}

/** A client for one dataset. */
export class BigQueryApi {
  readonly #httpClient: GoogleHttpClient;
  readonly #dataset: ExportDataset;
  readonly #toError: (error: GoogleError) => Error;

  private constructor(httpClient: GoogleHttpClient, dataset: ExportDataset, toError: (error: GoogleError) => Error) {
    this.#httpClient = httpClient;
    this.#dataset = dataset;
    this.#toError = toError;
  }

  static async open(
    context: ExtractContext,
    credentialsRef: SecretRef,
    dataset: ExportDataset,
    quotas: readonly Quota[] = [],
  ): Promise<BigQueryApi> {
    const login = await signIn(context, credentialsRef, OAUTH_SCOPES.bigQuery);
    const options = { serviceName: 'BigQuery', authorizer: login, maxAttempts: MAX_ATTEMPTS, timeoutMs: TIMEOUT_MS };
    const toError = (error: GoogleError) => classifyError(error, dataset, login.label, quotas);
    return new BigQueryApi(new GoogleHttpClient(context, options), dataset, toError);
  }

  /** Orders `columns` as the table's schema does. Throws `PermanentError` if the table lacks one. */
  async selectColumns<Column extends string>(
    tableName: string,
    columns: readonly Column[],
  ): Promise<TableSelection<Column>> {
    const request = { url: this.#buildTableUrl(tableName), toError: this.#toError };
    const { schema } = await this.#httpClient.fetchJson(request, (body) => tableSchema.parse(body));
    const schemaColumns = schema.fields.map(({ name }) => name);
    const missingColumns = columns.filter((column) => !schemaColumns.includes(column));
    if (missingColumns.length > 0) {
      throw new PermanentError(
        'stream',
        `The table ${formatDataset(this.#dataset)}.${tableName} has no column ${missingColumns.join(', ')}.`,
        'Set `bulkExport` to a dataset that Search Console writes, and leave its tables unchanged.',
      );
    }
    return { tableName, columns: columns.toSorted((a, b) => schemaColumns.indexOf(a) - schemaColumns.indexOf(b)) };
  }

  readPage({ tableName, columns, date }: TableSelection, startIndex: number, maxRowCount: number): Promise<Page> {
    const tableId = date ? `${tableName}$${date.replaceAll('-', '')}` : tableName;
    const query = new URLSearchParams({
      selectedFields: columns.join(','),
      startIndex: String(startIndex),
      maxResults: String(maxRowCount),
      prettyPrint: 'false',
    });
    const request = { url: `${this.#buildTableUrl(tableId)}/data?${query.toString()}`, toError: this.#toError };
    return this.#httpClient.fetchJson(request, (body) => parsePage(body, columns.length));
  }

  /**
   * Passes every row to `handleRows` once, in no particular order. The first page gives the row count, and the others
   * are read in parallel. Throws `TransientError` if the pages disagree on that count.
   */
  async readTable(
    selection: TableSelection,
    handleRows: (rows: TableRow[], totalRowCount: number) => void,
  ): Promise<void> {
    let expectedRowCount: number | undefined;
    let hasFailed = false;

    /** BigQuery ends a page early at its size limit, so a range can need several. */
    const readRange = async (firstIndex: number): Promise<void> => {
      let index = firstIndex;
      const getEndIndex = () => Math.min(firstIndex + PAGE_ROW_COUNT, expectedRowCount ?? Infinity);
      while (index < getEndIndex() && !hasFailed) {
        const { rows, totalRowCount } = await this.readPage(selection, index, getEndIndex() - index);
        expectedRowCount ??= totalRowCount;
        const hasWrongLength = index + rows.length > getEndIndex() || (rows.length === 0 && totalRowCount > 0);
        if (totalRowCount !== expectedRowCount || hasWrongLength) {
          throw new TransientError(`The rows of ${selection.tableName} changed while they were read.`);
        }
        handleRows(rows, totalRowCount);
        index += rows.length;
      }
    };

    await readRange(0);
    const rangeCount = Math.ceil(expectedRowCount! / PAGE_ROW_COUNT);
    const limitConcurrency = pLimit(MAX_CONCURRENT_PAGES);
    const reads = Array.from({ length: rangeCount - 1 }, (_, rangeIndex) =>
      limitConcurrency(readRange, (rangeIndex + 1) * PAGE_ROW_COUNT),
    );
    // No call of `handleRows` may follow a rejection, since the caller then disposes of its buffers.
    await Promise.all(reads).catch(async (error: unknown) => {
      hasFailed = true;
      await Promise.allSettled(reads);
      throw error;
    });
  }

  #buildTableUrl(tableId: string): string {
    const { project, dataset } = this.#dataset;
    return `https://bigquery.googleapis.com/bigquery/v2/projects/${project}/datasets/${dataset}/tables/${tableId}`;
  }
}
