// The keys of `--json` output are public. These are the keys of release 0.2.0.
import { expect, it } from 'vitest';
import { buildGoogleError } from '../../../simulator/index.ts';
import { buildAccountConfig, SITE } from '../../support/fixture.ts';
import { createSyncFixture, SEARCH_CONSOLE_CONFIG, SHOP_SITE } from './sync-fixture.ts';

async function runJsonCommand(fixture, ...args) {
  const { stdout } = await fixture.runCli(...args, '--json');
  return JSON.parse(stdout);
}

function expectKeys(object, expectedKeys) {
  expect(Object.keys(object).toSorted()).toEqual(expectedKeys.split(' ').toSorted());
}

it('prints the released keys for an estimate', async () => {
  const estimate = await runJsonCommand(await createSyncFixture(), 'sync', '--dry-run');

  expectKeys(estimate, 'tables requests seconds failures waiting');
  expectKeys(estimate.tables[0], 'property table days requests rows');
});

it('prints the released keys for a finished run with a failure', async () => {
  const sites = [SITE, SHOP_SITE];
  const fixture = await createSyncFixture({}, { accounts: [buildAccountConfig({ ...SEARCH_CONSOLE_CONFIG, sites })] });
  fixture.google.faults.intercept = ({ api, property }) =>
    api === 'analytics' && property === SHOP_SITE ? buildGoogleError(403, 'forbidden', 'No permission.') : undefined;

  const result = await runJsonCommand(fixture, 'sync');
  expectKeys(result, 'runId completions waits');
  expectKeys(
    result.completions[0],
    'runId accountId status requests slices rows cleaned files deliveries failures notices location',
  );

  const status = await runJsonCommand(fixture, 'status');
  const findProperty = (site) => status.properties.find(({ property }) => property === site);
  expectKeys(status, 'accounts properties waits unloaded unclaimed retired unfinishedPurges');
  expectKeys(status.accounts[0], 'accountId lastRun failures');
  expectKeys(status.accounts[0].lastRun, 'runId startedAt status');
  expectKeys(
    findProperty(SITE),
    'accountId source property listed overdue pending newest stalled missing expiring cappedDays damagedSlices shares',
  );
  expect(findProperty(SHOP_SITE).lastFailure).toMatchObject({
    code: 'PropertyDeniedError',
    runId: result.runId,
    at: expect.any(String),
    mended: false,
  });
});

it('prints the released keys for a run that is paused on a quota', async () => {
  const fixture = await createSyncFixture();
  fixture.google.faults.intercept = ({ api }) =>
    api === 'analytics'
      ? buildGoogleError(403, 'quotaExceeded', 'Search Analytics load quota exceeded.', 'usageLimits')
      : undefined;

  const result = await runJsonCommand(fixture, 'sync', '--no-wait');
  expectKeys(result.waits[0], 'label until');

  const status = await runJsonCommand(fixture, 'status');
  expectKeys(status.waits[0], 'label until');
  expectKeys(status.openRun, 'startedAt progress');
  expectKeys(status.openRun.progress, 'requests slices rows cleaned properties propertiesDone running loading waits');
});
