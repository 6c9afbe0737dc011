import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import { getImportDestination } from '../../lib/compose/import.ts';
import { importFiles } from '../../lib/operations/import/index.ts';
import { createFixture, SITE } from './fixture.ts';

export function toCsv(rows, options = {}) {
  return stringify(rows, { header: true, cast: { boolean: String }, ...options });
}

export function toJsonLines(rows) {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}

export function buildAirbyteRow(fields = {}) {
  return {
    site_url: SITE,
    search_type: 'web',
    date: '2024-01-02',
    clicks: 1,
    impressions: 10,
    ctr: 0.1,
    position: 2.5,
    _airbyte_extracted_at: '2024-01-05T10:00:00Z',
    ...fields,
  };
}

export function buildBigQueryRow(fields = {}) {
  return {
    data_date: '2024-01-02',
    site_url: SITE,
    query: 'tent',
    is_anonymized_query: false,
    country: 'usa',
    search_type: 'WEB',
    device: 'MOBILE',
    impressions: 10,
    clicks: 1,
    ...fields,
  };
}

/**
 * Extends `createFixture` with import methods. Each takes the tool, a record of file contents by file name, and
 * `ImportOptions`. `messages` holds the messages of the last import.
 */
export function createImportFixture(...args) {
  const fixture = createFixture(...args);
  const messages = [];
  const removeDirectoryPrefix = (text) => text.replaceAll(`${fixture.directory}/`, '');

  async function importToArchive(tool, contentByName, options = {}) {
    const files = [];
    for (const [name, content] of Object.entries(contentByName)) {
      const path = join(fixture.directory, name);
      writeFileSync(path, content);
      files.push(path);
    }
    messages.length = 0;
    const { deployment } = fixture;
    const groups = await importFiles(deployment, {
      tool,
      files,
      destination: getImportDestination(deployment.sources),
      onMessage: (message) => messages.push(removeDirectoryPrefix(message)),
      ...options,
    });
    return groups.flatMap(({ target, slices }) => slices.map((slice) => ({ table: target.report.table, ...slice })));
  }

  return Object.assign(fixture, {
    messages,
    importToArchive,
    planImport: (tool, contentByName, options = {}) =>
      importToArchive(tool, contentByName, { dryRun: true, ...options }),
    /** Also loads the warehouse. */
    async import(tool, contentByName, options = {}) {
      const slices = await importToArchive(tool, contentByName, options);
      await fixture.run('load');
      return slices;
    },
    /** Returns the name, message and fix of the error with which the import fails. */
    getImportError: (tool, contentByName, options = {}) =>
      importToArchive(tool, contentByName, options).then(
        () => 'The import succeeded.',
        ({ name, message, fix }) => removeDirectoryPrefix(`${name}: ${message} ${fix}`),
      ),
  });
}
