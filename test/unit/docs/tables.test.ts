import { afterAll, expect, it } from 'vitest';
import { createConnectors } from '../../../lib/compose/sources.ts';
import { parseConfig } from '../../../lib/config/parse.ts';
import { ACCOUNTS_SOURCE, accountReports, buildAccountViews } from '../../../lib/core/accounts.ts';
import { readObjects } from '../../../lib/core/warehouse.ts';
import { loadWarehouseSchema } from '../../../lib/pipeline/catalog.ts';
import { accountWithEverySource } from '../../support/every-source.ts';
import { closeWarehouses, createTestWarehouse } from '../../support/warehouses.ts';
import { renderTablesPage } from './tables-page.ts';

afterAll(closeWarehouses);

it('docs/tables.md lists every table and view as currently defined (`npm run docs:tables` regenerates it)', async () => {
  const { warehouse, store } = await createTestWarehouse('duckdb');
  const sources = createConnectors(parseConfig({ accounts: [accountWithEverySource] }, '.'));
  // A view's columns are known only after a warehouse has created it.
  await using session = await warehouse.openWriter();
  await session.migrate(await loadWarehouseSchema({ store, sources }, warehouse.dialect));
  const columns = await readObjects(
    await session.query('SELECT table_name, column_name FROM information_schema.columns ORDER BY ordinal_position'),
  );
  const sections = [...sources, { name: ACCOUNTS_SOURCE, reports: accountReports, buildViews: buildAccountViews }].map(
    (section) => ({
      name: section.name,
      reports: section.reports,
      views: (section.buildViews?.(warehouse.dialect) ?? []).map((view) => ({
        ...view,
        columnNames: columns.filter((column) => column.table_name === view.name).map((column) => column.column_name),
      })),
    }),
  );

  expect(sections.filter(({ reports }) => reports.length === 0)).toEqual([]);
  await expect(renderTablesPage(sections)).toMatchFileSnapshot('../../../docs/tables.md');
});
