import { DataError, OperationError, UsageError } from '../../core/errors.ts';
import type { Report } from '../../core/report.ts';

/** The warehouse, or the read-only check, rejected a user's SQL. */
export class QueryError extends UsageError {
  override readonly code = 'QueryError';

  constructor(message: string, fix = 'Correct the SQL. `searchlode ddl` lists the tables and their columns.') {
    super(message, fix);
  }
}

export class MigrationNotConvergedError extends OperationError {
  constructor(target: string, passCount: number) {
    super(
      `The migration of ${target} still found schema changes after ${passCount} passes.`,
      'Make sure that only one version of searchlode writes to it, then run again.',
    );
  }
}

export class InvalidDeliveryError extends DataError {
  constructor({ table }: Report, reason: string) {
    super(
      `Cannot load ${table}: ${reason}`,
      'The next run fetches the days that the provider still serves. `searchlode verify --repair` restores the others.',
    );
  }
}

export class RowCountMismatchError extends InvalidDeliveryError {
  constructor(report: Report) {
    super(report, "the number of rows in a delivery's files differs from the row count that the delivery declares.");
  }
}
