import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';

const readBundle = (role) => readFileSync(`dist/lambdas/${role}/index.mjs`, 'utf8');

/** For each component: a string that survives minification, and the source file that contains it. */
const MARKERS = {
  DuckDB: ['@duckdb/node-api', 'lib/warehouses/duckdb/file.ts'],
  'the simulator': ['simulated-api-key', 'simulator/web-search.ts'],
  Redshift: ['sys_load_error_detail', 'lib/warehouses/redshift/diagnose.ts'],
  ClickHouse: ['MergeTree', 'lib/warehouses/clickhouse/schema.ts'],
  CDK: ['aws-cdk-lib', 'lib/infra/stack.ts'],
};

describe('the Lambda bundles', () => {
  it('are searched for markers that still occur in the source files', () => {
    for (const [marker, file] of Object.values(MARKERS))
      expect(readFileSync(file, 'utf8').includes(marker), file).toBe(true);
  });

  it.each([
    ['worker', []],
    ['orchestrator', []],
    ['loader', ['Redshift', 'ClickHouse']],
  ])('include in the %s only the components %j', (role, expectedComponents) => {
    const bundle = readBundle(role);

    expect(Object.keys(MARKERS).filter((component) => bundle.includes(MARKERS[component][0]))).toEqual(
      expectedComponents,
    );
  });

  it('keep the worker under 2 MB', () => {
    expect(Buffer.byteLength(readBundle('worker'))).toBeLessThan(2_000_000);
  });
});
