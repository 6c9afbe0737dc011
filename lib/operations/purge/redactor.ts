import { ACCOUNTS_SOURCE } from '../../core/accounts.ts';
import type { PropertyRef } from '../../core/archive.ts';
import type { Failure } from '../../core/errors.ts';
import { matchesPropertyName } from '../../core/property-names.ts';
import { buildPropertySlug } from '../../storage/keys.ts';

/** Matches one token of a message, without quotes or trailing punctuation. */
const TOKEN_PATTERN = /[^\s"'`(]*[^\s"'`().,:;?]/g;
const REDACTED_TOKEN = '(purged)';

/** Replaces the whole message of a purged property's failure, which may quote its rows. */
export const REDACTED_FAILURE_MESSAGE = 'A property that has since been purged failed.';

/** Removes references to purged properties from the data that remains. Only whole names match. */
export class Redactor {
  readonly #purgedRefs: readonly PropertyRef[];
  readonly #purgedSlugs: Set<string>;
  readonly #purgedIds: string[];

  constructor(purgedRefs: readonly PropertyRef[]) {
    this.#purgedRefs = purgedRefs;
    this.#purgedSlugs = new Set(purgedRefs.map(buildPropertySlug));
    this.#purgedIds = purgedRefs.filter(({ source }) => source !== ACCOUNTS_SOURCE).map(({ property }) => property);
  }

  isPurgedProperty(source: unknown, property: unknown): boolean {
    return this.#purgedRefs.some((ref) => ref.source === source && ref.property === property);
  }

  isPurgedAccount(accountId: string): boolean {
    return this.isPurgedProperty(ACCOUNTS_SOURCE, accountId);
  }

  /** Whether `text` identifies a purged property, in any spelling that `--site` accepts. */
  isPurgedName(text: string | undefined): boolean {
    return text !== undefined && this.#purgedIds.some((id) => matchesPropertyName(text, id));
  }

  /** `locations` are object keys, file paths or URLs. */
  removePurgedLocations(locations: readonly string[]): string[] {
    return locations.filter((location) => !this.#isPurgedLocation(location));
  }

  redactText(text: string): string {
    return text.replaceAll(TOKEN_PATTERN, (token) =>
      this.isPurgedName(token) || this.#isPurgedLocation(token) ? REDACTED_TOKEN : token,
    );
  }

  /** Preserves the number of failures, because it explains the run's status. */
  redactFailures(failures: readonly Failure[]): Failure[] {
    return failures.map((failure) =>
      this.isPurgedName(failure.property)
        ? { code: failure.code, message: REDACTED_FAILURE_MESSAGE, fix: 'No action is needed.' }
        : { ...failure, message: this.redactText(failure.message), fix: this.redactText(failure.fix) },
    );
  }

  #isPurgedLocation(location: string): boolean {
    return location.split(/[/\\]/).some((segment) => this.#purgedSlugs.has(segment));
  }
}
