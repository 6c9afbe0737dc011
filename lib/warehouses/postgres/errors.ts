import { DatabaseError } from 'pg';
import { getErrorMessage, OperationError, SearchlodeError } from '../../core/errors.ts';
import type { ServerAddress } from './url.ts';

/** The server rejected a connection or a statement. */
export class ServerError extends OperationError {
  override readonly code = 'ServerError';
  readonly sqlState: string;

  constructor({ message, hint, code = '' }: DatabaseError, fix: string) {
    super(`PostgreSQL reported: ${message} (${code})${hint ? `. ${hint}` : ''}`, fix);
    this.sqlState = code;
  }
}

export const hasSqlState = (error: unknown, pattern: RegExp): boolean =>
  error instanceof DatabaseError && pattern.test(error.code ?? '');

function buildServerFix(sqlState: string | undefined, { user, database }: ServerAddress): string {
  switch (sqlState) {
    case '28000':
    case '28P01':
      return "Check the user and password in `postgres.url`, and the server's pg_hba.conf.";
    case '3D000':
      return `As an administrator, run: CREATE DATABASE "${database}" OWNER "${user}" ENCODING 'UTF8';`;
    case '42501':
      return `The user must own searchlode's schema and tables. As an administrator, run: GRANT CREATE, TEMPORARY ON DATABASE "${database}" TO "${user}";`;
    default:
      return 'Correct the error on the server, then run again. No data is lost.';
  }
}

/** The result has no `cause`, so that no logger can reach the driver's settings through it. */
export function mapDriverError(error: unknown, address: ServerAddress): SearchlodeError {
  if (error instanceof SearchlodeError) return error;
  if (error instanceof DatabaseError) return new ServerError(error, buildServerFix(error.code, address));
  const reason = getErrorMessage(error) || String((error as NodeJS.ErrnoException).code);
  const fix = /certificate|SSL|TLS/i.test(reason)
    ? "Use the host name in the server's certificate, and set `postgres.caCertificate` if a private authority, such as that of RDS, signed it. On a trusted network, `?sslmode=disable` in the URL turns TLS off."
    : 'Check that the server in `postgres.url` is running and is reachable from this host. On AWS, see `aws.vpc`.';
  return new OperationError(`The connection to PostgreSQL at ${address.host}:${address.port} failed: ${reason}`, fix);
}
