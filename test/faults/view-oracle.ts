// Compares the views with figures computed from the simulator's rows.
import assert from 'node:assert/strict';

const sumRows = (rows, getValue) => rows.reduce((total, row) => total + getValue(row), 0);

/** Returns one line for each group of `rows`, with its sums and its position weighted by impressions. */
function summarizeGroups(rows, keyNames: string[]) {
  const groups = Map.groupBy(rows, (row) => keyNames.map((name) => row[name]).join(' '));
  return Array.from(groups, ([key, groupRows]) => {
    const impressions = sumRows(groupRows, (row) => row.impressions);
    const position = sumRows(groupRows, (row) => (row.position ?? 0) * row.impressions) / impressions;
    return { key, clicks: sumRows(groupRows, (row) => row.clicks), impressions, position };
  }).toSorted((a, b) => a.key.localeCompare(b.key));
}

function assertSameGroups(view: string, actualRows, expectedRows, keyNames: string[]) {
  const actualGroups = summarizeGroups(actualRows, keyNames);
  const expectedGroups = summarizeGroups(expectedRows, keyNames);
  const hasPosition = actualRows.some((row) => 'position' in row);
  for (const [index, group] of actualGroups.entries()) {
    // Sums of doubles depend on their order.
    const expectedPosition = expectedGroups[index]?.position;
    if (!hasPosition || Math.abs(group.position - expectedPosition) < 1e-6) group.position = expectedPosition;
  }
  assert.deepEqual(actualGroups, expectedGroups, `${view} differs from the expected rows.`);
}

/** Throws unless the views are right for the days that the simulator still serves. */
export async function assertViews({ google, streams, accounts }, queryRows) {
  const isServed = `"date" BETWEEN '${google.dates.oldest}' AND '${google.dates.lastFinal}'`;
  const getRows = (site, dimensions, fields) =>
    google.getExpectedRows({ site, dimensions }).map((row) => ({ ...row, site_url: site, ...fields }));

  const coverageRows = await queryRows(
    `SELECT * FROM gsc_coverage WHERE ${isServed} AND (status <> 'complete' OR row_count > 0)`,
  );
  assert.deepEqual(
    coverageRows.filter(({ status }) => status !== 'complete'),
    [],
    'gsc_coverage has incomplete days.',
  );
  const streamRows = streams.flatMap(({ site, table, dimensions }) =>
    getRows(site, dimensions, { report: table.slice('gsc_'.length) }),
  );
  assertSameGroups('gsc_coverage', coverageRows, streamRows, ['site_url', 'report', 'date']);

  const dailyRows = await queryRows(`SELECT * FROM gsc_account_daily WHERE ${isServed} AND impressions > 0`);
  const accountRows = accounts.flatMap(({ id, searchConsole }) =>
    searchConsole.sites.flatMap((site) => getRows(site, [], { account_id: id })),
  );
  assertSameGroups('gsc_account_daily', dailyRows, accountRows, ['account_id', 'date']);

  const countryStreams = streams.filter(({ table }) => table === 'gsc_by_country_device');
  if (countryStreams.length === 0) return;
  const countryRows = await queryRows(`SELECT * FROM gsc_by_country WHERE ${isServed}`);
  const expectedCountryRows = countryStreams.flatMap(({ site }) => getRows(site, ['country']));
  assertSameGroups('gsc_by_country', countryRows, expectedCountryRows, ['site_url', 'date', 'country']);
}
