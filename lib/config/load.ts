import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { hasErrorCode, getErrorMessage, UsageError } from '../core/errors.ts';
import { parseConfig } from './parse.ts';
import type { Config } from './schema.ts';
import { decodeText } from './text-input.ts';
import { parseConfigYaml } from './yaml.ts';

export function loadConfig(file: string): Config {
  let bytes: Uint8Array;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw new UsageError(
      hasErrorCode(error, 'ENOENT')
        ? `There is no config at ${file}.`
        : `Cannot read the config ${file}: ${getErrorMessage(error)}`,
      'Run `searchlode init` to write one, or pass its path with --config FILE.',
    );
  }
  const { input, addLineNumber } = parseConfigYaml(decodeText(bytes, file), file);
  return parseConfig(input, dirname(file), file, addLineNumber);
}
