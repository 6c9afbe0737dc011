import { sliceVersionsTable } from '../../../lib/core/slice-versions.ts';
import { type Column, type Report, toTable } from '../../../lib/core/report.ts';
import { searchTypes } from '../../../lib/sources/search-console/config.ts';

const INTRODUCTION = `# Tables and views

<!-- Generated from the report records and views. Change those, then run \`npm run docs:tables\`. -->

The names are the same in every warehouse, in the schema \`searchlode\` by default. The [cookbook](cookbook.md) shows how to
query them, and \`searchlode ddl\` prints their SQL for your config. A custom report adds one table, named
\`gsc_<name>\` or \`ads_<name>\`. The tables of Google Ads and web search exist once an account uses them, and
an opt-in table once an account lists its name, without \`gsc_\`, in \`reports\`.

Search Console's dates are Pacific days, and timestamps are UTC. A key is unique within its table, but no warehouse declares it as a constraint.`;

const SECTION_TITLES = {
  'search-console': 'Search Console',
  'google-ads': 'Google Ads',
  'web-search': 'Web search',
  bing: 'Bing',
};

/** A column that at least this many tables of a section share is described once, at the top of the section. */
const MIN_SHARED_TABLE_COUNT = 3;

/** A report names its property and variant columns, but does not describe them. */
const STREAM_COLUMN_DESCRIPTIONS = {
  site_url: 'The site, such as `sc-domain:example.com` or `https://example.com/`.',
  search_type: `One of ${searchTypes.map((type) => `\`${type}\``).join(', ')}.`,
  customer_id: 'The ten-digit customer id.',
  engine: 'The search engine.',
  query: 'The search query.',
  account_id: "The account's `id` in the config.",
  run_id: 'The id of the run.',
};

/** A source, or the pipeline's own tables. Each view includes its column names. */
interface Section {
  name: string;
  reports: readonly Report[];
  views: { name: string; description: string; columnNames: string[] }[];
}

function listColumns(report: Report): Column[] {
  return toTable(report).columns.map((column) => {
    if (![report.propertyColumn, report.variantColumn].includes(column.name)) return column;
    return { ...column, description: STREAM_COLUMN_DESCRIPTIONS[column.name] ?? column.description };
  });
}

const formatCode = (name: string) => `\`${name}\``;
const formatCodeList = (names: string[]) => names.map(formatCode).join(', ');
const formatLinkList = (names: string[]) => names.map((name) => `[${formatCode(name)}](#${name})`).join(', ');
const buildColumnKey = ({ name, type, description }: Column) => JSON.stringify([name, type, description]);

function renderColumnTable(columns: readonly Column[]): string {
  const rows = columns.map(
    ({ name, type, description }) => `| ${formatCode(name)} | ${type} | ${description.replaceAll('|', '\\|')} |`,
  );
  return ['| Column | Type | Description |', '|---|---|---|', ...rows].join('\n');
}

function findSharedColumns(reports: readonly Report[]): Column[] {
  const groups = Map.groupBy(reports.flatMap(listColumns), buildColumnKey);
  return [...groups.values()].filter((group) => group.length >= MIN_SHARED_TABLE_COUNT).map(([column]) => column);
}

function renderReportBlocks(report: Report, sharedColumns: Column[]): string[] {
  const sharedKeys = new Set(sharedColumns.map(buildColumnKey));
  const { shared = [], own = [] } = Object.groupBy(listColumns(report), (column) =>
    sharedKeys.has(buildColumnKey(column)) ? 'shared' : 'own',
  );
  const keyNames = [report.propertyColumn, report.variantColumn ?? [], 'date', report.key].flat();
  const otherSharedNames = shared.map(({ name }) => name).filter((name) => !keyNames.includes(name));
  const sharedSentence = otherSharedNames.length > 0 ? ` Also ${formatCodeList(otherSharedNames)}.` : '';
  const blocks = [`### ${report.table}`, report.description, `Key: ${formatCodeList(keyNames)}.${sharedSentence}`];
  if (own.length > 0) blocks.push(renderColumnTable(own));
  return blocks;
}

function renderSection({ name, reports, views }: Section) {
  const title = SECTION_TITLES[name] ?? 'Accounts and runs';
  const internalTables = name in SECTION_TITLES ? [] : [sliceVersionsTable];
  const sharedColumns = findSharedColumns(reports);

  const blocks = [`## ${title}`];
  if (sharedColumns.length > 0) blocks.push('Several tables share these columns.', renderColumnTable(sharedColumns));
  for (const report of reports) blocks.push(...renderReportBlocks(report, sharedColumns));
  for (const { table, description, columns } of internalTables) {
    blocks.push(`### ${table}`, description, renderColumnTable(columns));
  }
  for (const view of views) {
    blocks.push(`### ${view.name}`, `A view. ${view.description}`, `Columns: ${formatCodeList(view.columnNames)}.`);
  }

  const tableLinks = formatLinkList([...reports, ...internalTables].map(({ table }) => table));
  const viewLinks = formatLinkList(views.map((view) => view.name));
  return { contentsRow: `| ${title} | ${tableLinks} | ${viewLinks} |`, blocks };
}

export function renderTablesPage(sections: Section[]): string {
  const renderedSections = sections.map(renderSection);
  const contentsRows = renderedSections.map(({ contentsRow }) => contentsRow);
  const contents = ['| | Tables | Views |', '|---|---|---|', ...contentsRows].join('\n');
  return `${[INTRODUCTION, contents, ...renderedSections.flatMap(({ blocks }) => blocks)].join('\n\n')}\n`;
}
