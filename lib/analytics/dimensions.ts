// The SQL expression of each dimension, over a fact table with the alias `f`.
import { UsageError } from '../core/errors.ts';
import { type AnalyticsAccount, UNGROUPED } from './config.ts';
import { buildBrandCondition, buildPatternCondition } from './patterns.ts';
import { listAccounts, type Scope } from './scope.ts';
import { buildKeyedExpression } from './sql.ts';
import type { DimensionColumn } from './tables.ts';

export const DIMENSIONS = ['query', 'page', 'pageGroup', 'queryGroup', 'country', 'device', 'appearance'] as const;
export type Dimension = (typeof DIMENSIONS)[number] | 'brand';
export type GroupDimension = 'pageGroup' | 'queryGroup';

export const COLUMN_BY_DIMENSION = {
  query: 'query',
  page: 'page',
  pageGroup: 'page',
  queryGroup: 'query',
  brand: 'query',
  country: 'country',
  device: 'device',
  appearance: 'search_appearance',
} as const satisfies Record<Dimension, DimensionColumn>;

export const isGroupDimension = (dimension: Dimension): dimension is GroupDimension =>
  dimension === 'pageGroup' || dimension === 'queryGroup';

const listGroups = (accounts: readonly AnalyticsAccount[], dimension: GroupDimension) =>
  accounts.flatMap((account) => Object.entries(account[`${dimension}s`] ?? {}));

/** Throws UsageError if no account in `scope` defines a group of `dimension`. */
export function listGroupNames(scope: Scope, dimension: GroupDimension): string[] {
  const names = new Set(listGroups(listAccounts(scope), dimension).map(([name]) => name));
  if (names.size > 0) return [...names, UNGROUPED];
  throw new UsageError(
    `No selected account has \`${dimension}s\`.`,
    'Add them to the config, as docs/analyses.md shows.',
  );
}

const hasBrandTerms = ({ searchConsole }: AnalyticsAccount): boolean => Boolean(searchConsole?.brandTerms.length);

export const definesBrand = (scope: Scope): boolean => listAccounts(scope).some(hasBrandTerms);

/** Applies to each site the definitions of its own accounts. */
function buildSiteExpression(
  scope: Scope,
  listCases: (accounts: AnalyticsAccount[]) => string[],
  fallback: string,
): string {
  const expressionCache = new Map<string, string>();
  function buildExpression(accounts: AnalyticsAccount[]): string {
    const cases = listCases(accounts);
    return cases.length > 0 ? `CASE ${cases.join(' ')} ELSE ${fallback} END` : fallback;
  }
  const entries = scope.sites.map(({ url, accounts }) => {
    const accountIds = accounts.map(({ id }) => id).join(' ');
    return [url, expressionCache.getOrInsertComputed(accountIds, () => buildExpression(accounts))] as const;
  });
  return buildKeyedExpression(scope.dialect, 'f.site_url', new Map(entries), fallback);
}

/** A value belongs to the first group that matches it. With `onlyGroup`, every other group is ignored. */
export function buildGroupExpression(scope: Scope, dimension: GroupDimension, onlyGroup?: string): string {
  const { dialect } = scope;
  const column = COLUMN_BY_DIMENSION[dimension];
  const selectedNames = listGroupNames(scope, dimension).filter((name) => name === (onlyGroup ?? name));
  const listCases = (accounts: AnalyticsAccount[]) =>
    listGroups(accounts, dimension)
      .filter(([name]) => selectedNames.includes(name))
      .map(
        ([name, patterns]) =>
          `WHEN ${buildPatternCondition(dialect, column, `f.${column}`, patterns)} THEN ${dialect.quoteLiteral(name)}`,
      );
  return buildSiteExpression(scope, listCases, dialect.quoteLiteral(UNGROUPED));
}

function buildBrandExpression(scope: Scope): string {
  if (!definesBrand(scope)) {
    throw new UsageError(
      'No selected account has `searchConsole.brandTerms`.',
      'Add them to the config, as docs/analyses.md shows.',
    );
  }
  const listCases = (accounts: AnalyticsAccount[]) =>
    accounts
      .filter(hasBrandTerms)
      .map(({ searchConsole }) => `WHEN ${buildBrandCondition(scope.dialect, 'f.query', searchConsole)} THEN 'brand'`);
  return buildSiteExpression(scope, listCases, "'non_brand'");
}

export function buildDimensionExpression(scope: Scope, dimension: Dimension): string {
  if (dimension === 'brand') return buildBrandExpression(scope);
  return isGroupDimension(dimension) ? buildGroupExpression(scope, dimension) : `f.${COLUMN_BY_DIMENSION[dimension]}`;
}
