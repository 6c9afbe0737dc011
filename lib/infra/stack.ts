import { Stack, type StackProps } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { parseConfig } from '../config/parse.ts';
import type { ConfigInput } from '../config/schema.ts';
import { Searchlode } from './searchlode.ts';

/** A stack that contains only the pipeline. Its name, account and region come from `config.aws`. */
export class SearchlodeStack extends Stack {
  readonly searchlode: Searchlode;

  constructor(scope: Construct, config: ConfigInput, props?: StackProps) {
    const { stackName, account, region } = parseConfig(config).aws;
    super(scope, stackName, {
      stackName,
      env: { account, region },
      description: 'searchlode: copies Google Search Console and Google Ads data into a warehouse.',
      ...props,
    });
    this.searchlode = new Searchlode(this, 'Pipeline', { config });
  }
}
