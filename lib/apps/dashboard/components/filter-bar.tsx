import type { AccountListing } from '../../../analytics/account-list.ts';
import { DIMENSION_LABELS, FILTER_OPERATORS, listActiveFilters, toFilterParameterName } from '../filters.ts';
import { buildUpdatedHref, navigateTo, type View } from '../view-state.ts';
import { type Option, ParameterSelect } from './form-controls.tsx';
import { formatDimensionValue } from './value-label.tsx';

const BRAND_OPTIONS: Option[] = [
  ['', 'All queries'],
  ['brand', 'Brand'],
  ['non_brand', 'Non-brand'],
];

function TextFilterForm({ view }: { view: View }) {
  function addFilter(form: HTMLFormElement): void {
    const { dimension, operator, value } = Object.fromEntries(new FormData(form)) as Record<string, string>;
    navigateTo(buildUpdatedHref(view, { [toFilterParameterName(dimension!, operator!)]: value }));
    form.reset();
  }
  return (
    <form
      class="controls"
      onSubmit={(event) => {
        event.preventDefault();
        addFilter(event.currentTarget);
      }}
    >
      <select name="dimension" aria-label="Filter by">
        <option value="query">Query</option>
        <option value="page">Page</option>
      </select>
      <select name="operator" aria-label="Filter condition">
        {Object.entries(FILTER_OPERATORS).map(([operator, { label }]) => (
          <option key={operator} value={operator}>
            {label}
          </option>
        ))}
      </select>
      <input name="value" aria-label="Filter value" placeholder="Text" required maxLength={2048} />
      <button type="submit">Add filter</button>
    </form>
  );
}

function GroupSelect({ view, accounts, name }: FilterBarProps & { name: 'pageGroup' | 'queryGroup' }) {
  const groupNames = [...new Set(accounts.flatMap((account) => account[`${name}s`]))];
  if (groupNames.length === 0) return null;
  const options = groupNames.map((groupName): Option => [groupName, groupName]);
  return <ParameterSelect view={view} name={name} label={DIMENSION_LABELS[name]} options={[['', 'All'], ...options]} />;
}

interface FilterBarProps {
  view: View;
  /** The selected accounts. */
  accounts: AccountListing[];
}

export function FilterBar({ view, accounts }: FilterBarProps) {
  const filters = listActiveFilters(view.parameters);
  return (
    <>
      <div class="controls">
        <TextFilterForm view={view} />
        {accounts.some(({ hasBrandTerms }) => hasBrandTerms) && (
          <ParameterSelect view={view} name="brand" label="Brand" options={BRAND_OPTIONS} />
        )}
        <GroupSelect view={view} accounts={accounts} name="pageGroup" />
        <GroupSelect view={view} accounts={accounts} name="queryGroup" />
      </div>
      {filters.length > 0 && (
        <ul class="chips" aria-label="Active filters">
          {filters.map(({ parameterName, dimension, operator, value }) => (
            <li key={parameterName}>
              <a class="chip" href={buildUpdatedHref(view, { [parameterName]: undefined })}>
                <span class="visually-hidden">Remove filter: </span>
                {DIMENSION_LABELS[dimension]} {FILTER_OPERATORS[operator].label}{' '}
                <strong>
                  <bdi>{operator === 'is' ? formatDimensionValue(dimension, value) : value}</bdi>
                </strong>
                <span aria-hidden="true"> ✕</span>
              </a>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
