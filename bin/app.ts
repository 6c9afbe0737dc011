import { App } from 'aws-cdk-lib';
import { loadConfig } from '../lib/config/load.ts';
import { SearchlodeError } from '../lib/core/errors.ts';
import { pinFeatureFlags } from '../lib/infra/feature-flags.ts';
import { SearchlodeStack } from '../lib/infra/stack.ts';

const app = new App({
  context: { '@aws-cdk/core:validateAgainstDefaultRules': true, '@aws-cdk/aws-iam:minimizePolicies': true },
});
pinFeatureFlags(app);

try {
  new SearchlodeStack(app, loadConfig(app.node.tryGetContext('config') ?? 'searchlode.yaml'));
} catch (error) {
  if (!(error instanceof SearchlodeError)) throw error;
  process.stderr.write(`error: ${error.message}\nfix: ${error.fix}\n`);
  process.exit(2);
}
