import { readFile } from 'node:fs/promises';
import { CredentialsError, getErrorMessage, hasErrorCode } from '../../core/errors.ts';
import type { Secrets } from '../../core/ports.ts';

export const fileSecrets: Secrets = {
  describe: ({ file, secret }) => file ?? `the secret ${secret}`,

  async read({ file, secret }) {
    if (!file) {
      throw new CredentialsError(
        `The config sets \`secret: ${secret}\`, which applies only on AWS, and no \`file\` for local runs.`,
        'Add `file` next to `secret`, or use --aws.',
      );
    }
    try {
      // TextDecoder removes a byte order mark.
      return new TextDecoder().decode(await readFile(file));
    } catch (error) {
      const reason = hasErrorCode(error, 'ENOENT') ? 'there is no such file.' : getErrorMessage(error);
      throw new CredentialsError(
        `Cannot read ${file}: ${reason}`,
        'Run `searchlode auth` to write it, or correct the path, which is relative to the config file.',
      );
    }
  },
};
