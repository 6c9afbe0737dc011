import { CredentialsError } from '../core/errors.ts';
import type { SecretRef } from '../core/ports.ts';
import type { SourceDependencies } from '../core/source.ts';

/** `location` names the file or secret in the error message. */
export function parseApiKey(text: string, location: string): string {
  const apiKey = text.trim();
  // Checked here because the error that `fetch` throws for an invalid header value would quote the key.
  if (/^[\w.-]+$/.test(apiKey)) return apiKey;
  throw new CredentialsError(`${location} does not hold an API key.`, 'Store only the key in it, as UTF-8 text.');
}

export async function loadApiKey({ secrets }: SourceDependencies, ref: SecretRef): Promise<string> {
  return parseApiKey(await secrets.read(ref), secrets.describe(ref));
}
