import { beforeAll, expect, it } from 'vitest';
import { pinFeatureFlags } from '../../../lib/infra/feature-flags.ts';
import { createApp, createStack } from './synth.ts';

let resources;
let featureFlags;

beforeAll(() => {
  const app = createApp({ '@aws-cdk/core:validateAgainstDefaultRules': false });
  pinFeatureFlags(app);
  const stack = createStack(app);
  const assembly = app.synth();
  resources = assembly.getStackArtifact(stack.artifactId).template.Resources;
  const flagReport = Object.values(assembly.manifest.artifacts).find(({ type }) => type === 'cdk:feature-flag-report');
  featureFlags = flagReport.properties.flags;
});

it('leaves no feature flag unset about which `cdk synth` would print a notice', () => {
  const unsetFlags = Object.entries(featureFlags).filter(
    ([, { userValue, recommendedValue, unconfiguredBehavesLike }]) =>
      userValue === undefined && recommendedValue !== (unconfiguredBehavesLike?.v2 ?? false),
  );

  expect(Object.keys(featureFlags).length).toBeGreaterThan(50);
  expect(unsetFlags).toEqual([]);
});

// CloudFormation replaces a resource whose logical id changes. These ids are in released stacks.
it.each([
  ['PipelineArchiveBucketD058960A', 'AWS::S3::Bucket'],
  ['PipelineRedshiftServerlessNamespaceD6622488', 'AWS::RedshiftServerless::Namespace'],
  ['PipelineRedshiftServerlessWorkgroup777AF2AA', 'AWS::RedshiftServerless::Workgroup'],
  ['PipelineRedshiftServerlessAdmin5B8A58EC', 'AWS::SecretsManager::Secret'],
  ['PipelineAlertsTopic40DC4756', 'AWS::SNS::Topic'],
  ['PipelineRuns1176B429', 'AWS::SQS::Queue'],
  ['PipelineRunsDeadLettersF842383C', 'AWS::SQS::Queue'],
  ['PipelineDeliveries5B7C000B', 'AWS::SQS::Queue'],
  ['PipelineDeliveriesDeadLettersF762EA00', 'AWS::SQS::Queue'],
  ['PipelineRunCompletedBD30DE25', 'AWS::SQS::Queue'],
  ['PipelineExtractWorkerLogsE169743B', 'AWS::Logs::LogGroup'],
  ['PipelineRunOrchestratorLogs03B6FAF8', 'AWS::Logs::LogGroup'],
  ['PipelineLoadLoaderLogs81DD24BB', 'AWS::Logs::LogGroup'],
])('keeps the logical id %s for its %s', (logicalId, resourceType) => {
  expect(resources[logicalId]?.Type).toBe(resourceType);
});
