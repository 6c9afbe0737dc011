import { getErrorMessage, OperationError, SearchlodeError } from '../../core/errors.ts';

const MAX_MESSAGE_LENGTH = 300;
/** The oldest version that the official client supports. */
const MIN_SERVER_VERSION = '24.8';

interface ConnectionDetails {
  url: string;
  database: string;
  username: string;
}

/** The server rejected a statement. */
export class ServerError extends OperationError {
  override readonly code = 'ServerError';
  /** ClickHouse's name for the error, such as ACCESS_DENIED. */
  readonly type: string;

  constructor(type: string, reason: string, fix: string) {
    super(`ClickHouse statement failed: ${reason.trim()} (${type})`, fix);
    this.type = type;
  }
}

function buildFix(errorType: string, { database, username }: ConnectionDetails): string {
  switch (errorType) {
    case 'AUTHENTICATION_FAILED':
    case 'REQUIRED_PASSWORD':
      return `Check the password of ${username} in \`clickhouse.credentials\`.`;
    case 'ACCESS_DENIED':
      return `As an administrator, run: GRANT SELECT, INSERT, ALTER ADD COLUMN, ALTER DELETE, CREATE DATABASE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW ON "${database}".* TO "${username}"; GRANT CREATE TEMPORARY TABLE ON *.* TO "${username}";`;
    case 'UNKNOWN_SETTING':
      return `Upgrade the server: searchlode needs ClickHouse ${MIN_SERVER_VERSION} or later.`;
    case 'UNKNOWN_DATABASE':
      return 'Run `searchlode sync` first.';
    default:
      return 'Correct the error on the server, then run again. No data is lost.';
  }
}

export function mapClientError(error: unknown, details: ConnectionDetails): SearchlodeError {
  if (error instanceof SearchlodeError) return error;
  // Only an error that the server returned has a `type`.
  const { type, code } = error as { type?: string; code?: string };
  if (type) return new ServerError(type, getErrorMessage(error), buildFix(type, details));
  const reason = getErrorMessage(error) || String(code);
  return new OperationError(
    `The request to ClickHouse at ${details.url} failed: ${reason.slice(0, MAX_MESSAGE_LENGTH)}`,
    'Check that `clickhouse.url` is the HTTP interface (port 8123, or 8443 with https) and is reachable from this host. On AWS, see `aws.vpc`.',
  );
}
