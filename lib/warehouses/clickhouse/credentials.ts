import { CredentialsError } from '../../core/errors.ts';
import type { ClickhouseOptions } from './config.ts';

export interface ClickhouseCredentials {
  username: string;
  password: string;
}

function parseCredentials(secret: string): ClickhouseCredentials | undefined {
  try {
    const { username, password } = JSON.parse(secret) as Record<string, unknown>;
    if (typeof username !== 'string' || typeof password !== 'string' || username.trim() === '') return undefined;
    return { username: username.trim(), password };
  } catch {
    // The parser's error is discarded, because its message quotes the secret.
    return undefined;
  }
}

export async function loadCredentials({ credentials, secrets }: ClickhouseOptions): Promise<ClickhouseCredentials> {
  if (!credentials) return { username: 'default', password: '' };
  const parsedCredentials = parseCredentials(await secrets.read(credentials));
  if (parsedCredentials) return parsedCredentials;
  throw new CredentialsError(
    `The ClickHouse credentials in ${secrets.describe(credentials)} are not JSON with a username and a password, both as strings.`,
    'Write them as {"username": "searchlode", "password": "…"}.',
  );
}
