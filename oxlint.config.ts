import { defineConfig } from 'oxlint';

const LAYERS = [
  'core',
  'storage',
  'pipeline',
  'sources',
  'warehouses',
  'runtimes',
  'analytics',
  'operations',
  'config',
  'compose',
  'infra',
  'apps',
  'simulator',
];

const VENDOR_CLIENTS = ['@aws-sdk/*', 'google-auth-library', '@duckdb/*', '@clickhouse/*', 'pg', 'pg-*'];

/** Restricts the files of `layer` to importing from itself and `allowedLayers`, and never from `forbiddenPackages`. */
function restrictImports(layer: string, allowedLayers: string[], forbiddenPackages: string[] = []) {
  const forbiddenLayers = LAYERS.filter((name) => name !== layer && !allowedLayers.includes(name));
  const group = [...forbiddenLayers.map((name) => `**/${name}/**`), ...forbiddenPackages];
  const message = `${layer}/ may import only these layers: ${allowedLayers.join(', ') || 'none'}.`;
  return {
    files: [`lib/${layer}/**`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ group, message }] }] },
  };
}

export default defineConfig({
  plugins: ['typescript', 'import', 'unicorn', 'oxc'],
  jsPlugins: ['./lint/vocabulary.js'],
  categories: { correctness: 'error' },
  rules: {
    'import/no-cycle': ['error', { ignoreTypes: false }],
    'no-nested-ternary': 'error',
    'no-sequences': 'error',
    'no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_', varsIgnorePattern: '^_' }],
    'searchlode/vocabulary': 'error',
    'typescript/no-explicit-any': 'error',
  },
  ignorePatterns: ['dist', 'cdk.out'],
  overrides: [
    restrictImports('core', []),
    restrictImports('storage', ['core'], VENDOR_CLIENTS),
    restrictImports('pipeline', ['core', 'storage'], VENDOR_CLIENTS),
    restrictImports('analytics', ['core'], VENDOR_CLIENTS),
    restrictImports('sources', ['core', 'analytics']),
    restrictImports('warehouses', ['core', 'storage']),
    restrictImports('runtimes', ['core', 'storage']),
    restrictImports('operations', ['core', 'storage', 'pipeline', 'analytics', 'config']),
    {
      // The simulator is the test oracle, so it must share no code with the product.
      files: ['simulator/**'],
      rules: {
        'no-restricted-imports': ['error', { patterns: [{ group: ['**/lib/**'], message: 'Use no product code.' }] }],
      },
    },
    {
      files: ['test/**'],
      rules: {
        'typescript/unbound-method': 'off',
        'typescript/restrict-template-expressions': 'off',
        'typescript/require-array-sort-compare': 'off',
      },
    },
  ],
});
