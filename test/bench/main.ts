// npm run bench -- [SCENARIO…] [--seed N] [--out DIRECTORY] [--profile]. docs/performance.md has the method.
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Argument, InvalidArgumentError, Option, program } from 'commander';
import { createBulkExportScenario } from './bulk-export.ts';
import { runCalibrationScenario } from './calibration.ts';
import { runBingScenario } from './bing.ts';
import { createCommandsScenario } from './commands.ts';
import { runExportScenario } from './export.ts';
import { createImportScenario } from './import.ts';
import { createFirstLoadScenario, runNightScenario, runStartupScenario, createTenfoldScenario } from './sync.ts';
import { runThrottledScenario } from './throttled.ts';

// The CDK and the AWS fakes take seconds to load.
const importLambdaScenarios = () => import('./lambdas.ts');

const DEFAULT_SCENARIOS = {
  small: createFirstLoadScenario('small'),
  agency: createFirstLoadScenario('agency'),
  large: createFirstLoadScenario('large'),
  night: runNightScenario,
  ads: createFirstLoadScenario('ads'),
  'start-up': runStartupScenario,
  handlers: async (context) => (await importLambdaScenarios()).runHandlersScenario(context),
  'aws-small': async (context) => (await importLambdaScenarios()).runDeployedScenario('small', context),
};

const SCENARIOS = {
  ...DEFAULT_SCENARIOS,
  'lambda-memory': async (context) => (await import('./lambda-memory.ts')).runLambdaMemoryScenario(context),
  'aws-agency': async (context) => (await importLambdaScenarios()).runDeployedScenario('agency', context),
  shortfall: createFirstLoadScenario('shortfall'),
  bing: runBingScenario,
  throttled: runThrottledScenario,
  'small-x10': createTenfoldScenario('small'),
  'agency-x10': createTenfoldScenario('agency'),
  'large-x10': createTenfoldScenario('large'),
  'ads-x10': createTenfoldScenario('ads'),
  growth: async (context) => (await import('./growth.ts')).runGrowthScenario(context),
  'commands-small': createCommandsScenario('small'),
  'commands-agency': createCommandsScenario('agency'),
  import: createImportScenario('airbyte', 'csv'),
  'import-json': createImportScenario('airbyte', 'jsonl'),
  'import-bigquery': createImportScenario('bigquery', 'parquet'),
  'bulk-export-small': createBulkExportScenario(400_000),
  'bulk-export': createBulkExportScenario(3_950_000),
  export: runExportScenario,
  calibration: runCalibrationScenario,
  dashboard: async (context) => (await import('./dashboard.ts')).runDashboardScenario(context),
};

function parseWholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

program
  .name('npm run bench --')
  .addArgument(
    new Argument('[scenarios...]').choices([...Object.keys(SCENARIOS), 'all']).default(Object.keys(DEFAULT_SCENARIOS)),
  )
  .option('--seed <number>', 'selects the generated sites and rows', parseWholeNumber, 1)
  .option('--out <directory>', "keep each scenario's archive, warehouse, output and request log under this directory")
  .addOption(new Option('--profile', 'also keep a CPU profile of each sync').implies({ out: tmpdir() }))
  .parse();

const { seed, out: outputDirectory, profile = false } = program.opts();
const [requestedScenarios] = program.processedArgs;
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
});
console.log(`Node ${process.version}, ${availableParallelism()} × ${cpus()[0].model}, seed ${seed}`);

for (const name of requestedScenarios.includes('all') ? Object.keys(SCENARIOS) : requestedScenarios) {
  const parent = resolve(outputDirectory ?? tmpdir());
  await mkdir(parent, { recursive: true });
  const directory = await mkdtemp(join(parent, `searchlode-${name}-`));
  console.log(`\n${name} (load average ${loadavg()[0].toFixed(1)})${outputDirectory ? ` in ${directory}` : ''}`);
  try {
    await SCENARIOS[name]({ seed, directory, profile });
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  } finally {
    if (!outputDirectory) await rm(directory, { recursive: true });
  }
}
