import type { AccountListing } from '../../../analytics/account-list.ts';
import { getFilteredParameters } from '../filters.ts';
import type { View, ViewParameters } from '../view-state.ts';

export interface InsightProps {
  view: View;
  /** The selected accounts. */
  accounts: AccountListing[];
}

/** The parameters of an analysis that compares no periods. */
export const getUncomparedParameters = (view: View): ViewParameters => ({
  ...getFilteredParameters(view),
  compare: undefined,
});
