import { mkdtempDisposableSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { afterAll } from 'vitest';
import { SearchlodeStack } from '../../../lib/infra/index.ts';

const temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), 'searchlode-infra-'));
afterAll(() => temporaryDirectory.remove());

export const buildAccountConfig = (id, credentials = { file: `${id}-google.json`, secret: `searchlode/${id}` }) => ({
  id,
  credentials,
  searchConsole: { sites: [`sc-domain:${id}.example.com`] },
});

export const createApp = (context = {}) =>
  new App({
    outdir: mkdtempSync(join(temporaryDirectory.path, 'out-')),
    context: { '@aws-cdk/core:validateAgainstDefaultRules': true, ...context },
  });

export const createStack = (app, aws = {}, overrides = {}) =>
  new SearchlodeStack(app, { accounts: [buildAccountConfig('acme')], aws, ...overrides });

/** Returns query functions over a synthesized template. */
export function readTemplate({ Resources, Outputs }) {
  /** Renders intrinsic functions as text, with each reference as `<LogicalId>` minus its hash suffix. */
  const renderValue = (value) => {
    if (typeof value === 'string') return value;
    if (value['Fn::Join']) return value['Fn::Join'][1].map(renderValue).join(value['Fn::Join'][0]);
    return `<${value.Ref ?? value['Fn::GetAtt'].join('.')}>`.replace(/[0-9A-F]{8}(?=[.>])/, '');
  };
  const getResources = (type) =>
    Object.entries(Resources)
      .filter(([, { Type }]) => Type === `AWS::${type}` || Type === type)
      .map(([id, { Properties, ...resource }]) => ({ id, ...resource, ...Properties }));
  const policies = [...getResources('IAM::Policy'), ...getResources('IAM::ManagedPolicy')];

  /** Maps each action to its allowed resources, over the policies whose logical id contains `idSubstring`. */
  const getGrants = (idSubstring) => {
    const grants = {};
    for (const { PolicyDocument } of policies.filter(({ id }) => id.includes(idSubstring))) {
      for (const { Action, Resource } of PolicyDocument.Statement) {
        const resources = [Resource].flat().map(renderValue);
        for (const action of [Action].flat()) {
          grants[action] ??= [];
          grants[action].push(...resources);
        }
      }
    }
    return grants;
  };
  const getFunction = (role) =>
    getResources('Lambda::Function').find(({ Description }) => Description === `searchlode's ${role}`);
  return { getResources, getGrants, getFunction, renderValue, outputs: Outputs };
}
