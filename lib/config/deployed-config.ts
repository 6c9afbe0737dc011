// The form of the config that is bundled with the Lambda functions.
import { computeShortHash } from '../core/archive.ts';
import type { SecretRef } from '../core/ports.ts';
import { awsSchema } from './aws.ts';
import type { Config } from './schema.ts';

/** The result contains no local path and no IP address, so it is identical in every checkout. */
export function serializeDeployedConfig(config: Config): string {
  const { maxWorkers, redshift } = config.aws;
  const aws = awsSchema.parse({
    maxWorkers,
    redshift: redshift === 'none' ? redshift : { schema: redshift.schema, grantSelectTo: redshift.grantSelectTo },
  });
  return JSON.stringify({ ...config, local: { directory: '.' }, aws }, (key, value: unknown) =>
    key === 'file' ? undefined : value,
  );
}

export const computeConfigHash = (config: Config): string => computeShortHash(serializeDeployedConfig(config));

/** Returns every secret reference under `value`, with its config path. `path` is the path of `value`. */
export function findSecretRefs(value: unknown, path: string): { path: string; ref: SecretRef }[] {
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => findSecretRefs(item, `${path}[${index}]`));
  if ('file' in value || 'secret' in value) return [{ path, ref: value as SecretRef }];
  return Object.entries(value).flatMap(([key, child]) => findSecretRefs(child, `${path}.${key}`));
}
