import { stringify } from 'yaml';
import { formatCustomerId } from '../../../sources/google-ads/errors.ts';

export const SCHEMA_FILE_NAME = 'searchlode.schema.json';
export const POSTGRES_URL_FILE_NAME = 'postgres.url';

interface AwsSettings {
  region?: string;
  email?: string;
}

export interface InitSettings {
  accountId: string;
  /** Empty selects every site that the login can read, including sites added later. */
  sites: string[];
  /** Empty selects every customer. Undefined disables Google Ads. */
  customers?: string[];
  /** Empty selects every site. Undefined disables Bing. */
  bingSites?: string[];
  /** Each is `PROJECT.DATASET`, `PROJECT:DATASET` or `PROJECT`. */
  bulkExports?: string[];
  aws?: AwsSettings;
  usesPostgres?: boolean;
}

export function buildCredentialsFileName(accountId: string): string {
  return `${accountId}-google.json`;
}

function renderScalar(value: string): string {
  return stringify(value, { lineWidth: 0, blockQuote: false }).trimEnd();
}

/** Renders `placeholder` as a comment if `items` is empty. */
function renderList(key: string, items: string[], placeholder: string): string[] {
  if (items.length === 0) return [`      # ${key}: ${placeholder}`];
  return [`      ${key}:`, ...items.map((item) => `        - ${renderScalar(item)}`)];
}

function renderBulkExports(datasetNames: string[] = []): string[] {
  const items = datasetNames.flatMap((name) => {
    const [, project = name, dataset = 'searchconsole'] = /^(.+)[.:](\w+)$/.exec(name) ?? [];
    return [`        - project: ${renderScalar(project)}`, `          dataset: ${renderScalar(dataset)}`];
  });
  return items.length > 0 ? ['      bulkExport:', ...items] : [];
}

function renderGoogleAdsSection(customers: string[] | undefined): string[] {
  if (!customers) return ['    # googleAds: { customers: [123-456-7890] }'];
  const placeholder = '[123-456-7890] # default: every customer that the login can read';
  return [
    '    googleAds:',
    ...renderList('customers', customers.map(formatCustomerId), placeholder),
    '      lookbackDays: 30 # these days are read again, since conversions arrive late',
  ];
}

export function buildBingKeyFileName(accountId: string): string {
  return `${accountId}-bing.key`;
}

function renderBingSection(accountId: string, bingSites: string[] | undefined): string[] {
  if (!bingSites) return [];
  return [
    '    bing:',
    '      apiKey:',
    `        file: ${renderScalar(buildBingKeyFileName(accountId))}`,
    `        secret: ${renderScalar(`searchlode/${accountId}-bing`)}`,
    ...renderList('sites', bingSites, "[https://www.example.com/] # default: every verified site of the key's user"),
  ];
}

const POSTGRES_SECTION = [
  '',
  'postgres:',
  '  url:',
  `    file: ${POSTGRES_URL_FILE_NAME} # a secret: keep it out of git`,
  '    secret: searchlode/postgres # used only on AWS; docs/postgres.md shows how to create it',
];

const REDSHIFT_SETTINGS = [
  '  redshift:',
  '    create: {} # a small, capped Serverless workgroup; docs/deploy.md shows how to use your own',
];
const VPC_PLACEHOLDER =
  '  # vpc: { subnetIds: [subnet-0a1b2c3d], securityGroupIds: [sg-0a1b2c3d] } # for a private server';

function renderAwsSection({ aws, usesPostgres }: InitSettings): string[] {
  if (!aws) return [];
  const { region, email } = aws;
  return [
    '',
    'aws:',
    region ? `  region: ${renderScalar(region)}` : "  # region: us-east-1 # default: your AWS profile's",
    '  schedule: cron(0 14 * * ? *) # UTC',
    ...(email ? ['  alerts:', `    email: ${renderScalar(email)}`] : ['  # alerts: { email: ops@example.com }']),
    ...(usesPostgres ? [VPC_PLACEHOLDER] : REDSHIFT_SETTINGS),
  ];
}

/** Returns the lines of one item of `accounts`, indented by two spaces. */
export function renderAccount({ accountId, sites, bulkExports, customers, bingSites }: InitSettings): string[] {
  return [
    `  - id: ${renderScalar(accountId)}`,
    '    credentials:',
    `      file: ${renderScalar(buildCredentialsFileName(accountId))} # a secret: keep it out of git`,
    `      secret: ${renderScalar(`searchlode/${accountId}`)} # its copy in Secrets Manager, used only on AWS`,
    '    searchConsole:',
    ...renderList('sites', sites, '[sc-domain:example.com] # default: every site that the login can read'),
    '      dataState: final # `all` adds the last days, while Google still revises them',
    '      # brandTerms: [acme] # tells brand queries from the rest',
    ...renderBulkExports(bulkExports),
    ...renderGoogleAdsSection(customers),
    ...renderBingSection(accountId, bingSites),
  ];
}

export function renderConfig(settings: InitSettings): string {
  const lines = [
    `# yaml-language-server: $schema=${SCHEMA_FILE_NAME}`,
    "# searchlode's docs/config.md lists every key.",
    'accounts:',
    ...renderAccount(settings),
    ...(settings.usesPostgres ? POSTGRES_SECTION : []),
    ...renderAwsSection(settings),
  ];
  return `${lines.join('\n')}\n`;
}

/** The content of the repository's searchlode.yaml. `init` overwrites an identical file without confirmation. */
export const EXAMPLE_CONFIG = renderConfig({ accountId: 'acme', sites: ['sc-domain:example.com'], aws: {} }).replace(
  /^.*/,
  '# An example to edit, or to replace with `searchlode init`.',
);
