import { UsageError } from '../core/errors.ts';
import type { ImportDestination } from '../core/import-destination.ts';
import type { Connector } from '../core/source.ts';

/** Returns the destination of the first connector that supports imports. */
export function getImportDestination(connectors: readonly Connector[]): ImportDestination {
  const destination = connectors.find((connector) => connector.getImportDestination)?.getImportDestination?.();
  if (destination) return destination;
  throw new UsageError('No source supports imports.', 'Use `searchlode sync` to read from the API.');
}
