import { dirname, resolve } from 'node:path';
import type { Config } from '../../../config/schema.ts';
import { CredentialsError, UsageError } from '../../../core/errors.ts';
import type { SecretRef } from '../../../core/ports.ts';
import type { CommonOptions } from '../options.ts';
import { addToGitignore, readOptionalFile, writeSecretFile } from './files.ts';

interface SecretLocation {
  name: string;
  /** Returns undefined if the secret does not exist. */
  read(): Promise<string | undefined>;
  write(text: string): Promise<void>;
}

async function openSecretsManagerLocation(ref: SecretRef, configKey: string, config: Config): Promise<SecretLocation> {
  if (!ref.secret) throw new UsageError(`\`${configKey}\` names no secret.`, 'Add `secret: searchlode/NAME` to it.');
  const { createAwsSecrets } = await import('../../../compose/aws-secrets.ts');
  const secrets = await createAwsSecrets(config);
  return {
    name: secrets.describe(ref),
    async read() {
      try {
        return await secrets.read(ref);
      } catch (error) {
        if (error instanceof CredentialsError) return undefined;
        throw error;
      }
    },
    write: (text) => secrets.write(ref, text),
  };
}

/** Opens the file of `ref`, or with `--aws` its Secrets Manager secret. `configKey` names `ref` in error messages. */
export async function openSecretLocation(
  ref: SecretRef,
  configKey: string,
  config: Config,
  options: CommonOptions,
): Promise<SecretLocation> {
  if (options.aws) return openSecretsManagerLocation(ref, configKey, config);
  const { file } = ref;
  if (!file) throw new UsageError(`\`${configKey}\` names no file.`, 'Add `file: NAME` to it, or use --aws.');
  return {
    name: file,
    read: () => readOptionalFile(file),
    async write(text) {
      await addToGitignore(dirname(resolve(options.config)), [file]);
      await writeSecretFile(file, text);
    },
  };
}
