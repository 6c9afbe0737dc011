// Times each view and the report on DuckDB: npm run bench:views -- [small|agency|large]
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { systemClock } from '../../lib/core/clock.ts';
import { readObjects } from '../../lib/core/warehouse.ts';
import { writeReport } from '../../lib/apps/report/report.ts';
import { chromiumPath, launchBrowser } from '../e2e/report/browser.ts';
import { config, createGeneratedWarehouse, measureMedianMs, WORKLOADS } from './generated-warehouse.ts';

const results = {};
for (const name of process.argv[2] ? [process.argv[2]] : Object.keys(WORKLOADS)) {
  const recordResult = (measure: string, value: number) => ((results[measure] ??= {})[name] = value);
  const directory = mkdtempSync(join(tmpdir(), 'searchlode-views-'));
  const { warehouse, views } = await createGeneratedWarehouse(directory, WORKLOADS[name]);
  {
    await using session = await warehouse.openReader();
    const selectRows = async (sql: string) => readObjects<{ n: number }>(await session.query(sql));
    recordResult('rows in all tables', (await selectRows('SELECT SUM(row_count) AS n FROM sync_slices'))[0].n);
    // Hashing whole rows makes DuckDB compute every column without sending them.
    for (const view of views)
      recordResult(view.name, await measureMedianMs(() => selectRows(`SELECT MAX(hash(v)) FROM ${view.name} AS v`)));
    const singleDimensionSql =
      "SELECT * FROM gsc_click_changes WHERE dimension = 'query' ORDER BY click_change LIMIT 20";
    recordResult('gsc_click_changes, one dimension', await measureMedianMs(() => selectRows(singleDimensionSql)));
  }
  const outputFile = join(directory, 'report.html');
  recordResult(
    'report',
    await measureMedianMs(() => writeReport({ config, warehouse, clock: systemClock }, { out: outputFile })),
  );
  recordResult('report, KB', Math.round(statSync(outputFile).size / 1000));
  if (chromiumPath) {
    const browser = await launchBrowser();
    const page = await browser.newPage();
    recordResult(
      'report, opened and drawn',
      await measureMedianMs(() =>
        page.goto(pathToFileURL(outputFile).href).then(() => page.waitForSelector('.plot svg')),
      ),
    );
    await browser.close();
  }
  recordResult('load average', Number(loadavg()[0].toFixed(1)));
  rmSync(directory, { recursive: true });
}
console.table(results);
