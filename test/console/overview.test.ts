import { randomUUID } from 'node:crypto';
import { deviceRoutes, enrollmentRoutes, exceptionRoutes, policyRoutes } from '@lockstep/protocol';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { policy } from '../server/admin.fixture.js';
import { enrolled, TestDevice } from '../server/device.fixture.js';
import { mixedFleet } from '../server/overview.fixture.js';
import { sql } from '../support/postgres.js';
import { lockstep } from '../support/programs.js';
import { expectAccessible, settled, useConsole } from './console.fixture.js';

const site = useConsole();
const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

test('a new installation is guided, and shows no figure', async () => {
  const page = await site.open('/');
  await region(page, 'Set up Lockstep').waitFor();
  expect(await region(page, 'Compliance').count()).toBe(0);
});

test('the overview tells the fleet as it is, in light and dark', async () => {
  const { server } = site;
  const { good } = await mixedFleet(server);
  const request = { id: randomUUID(), kind: 'domain', value: 'd.example.com', seconds: 60 } as const;
  await good.client.call(exceptionRoutes.exchange, {
    body: { requests: [{ ...request, reason: 'a build', user: '<i>dev</i>', thread: null }], settled: [] },
  });
  await server.client.call(policyRoutes.publish, {
    body: { policies: [policy('mixed', 'two.example.com')], rollout: { stages: [10, 100] } },
  });
  await sql(
    site.databaseUrl,
    `INSERT INTO fleet_samples SELECT now() - hours * interval '1 hour', 1, 3, 0, 0 FROM unnest(ARRAY[72, 71, 3, 2]) hours`,
  );

  for (const colorScheme of ['light', 'dark'] as const) {
    const page = await site.open('/', await site.tokenFor('auditor', colorScheme), { colorScheme });
    await expectAccessible(page);
    const text = async (name: string) => (await region(page, name).innerText()).replace(/\s+/g, ' ');
    expect(await text('Compliance')).toContain('30% compliant, of 10 devices');
    expect(await text('Sandbox')).toBe(
      'Sandbox 40% held Held, enforced 3 Held, observed 1 Broken 2 Exempt 1 Unknown 3',
    );
    expect(await text('Trend')).toMatch(/Compliant: 25% on .* A gap is/);
    expect(await text('Findings')).toContain(
      '<b>make</b> sandbox.excludedCommands 2 people: dev, ops 2 devices Breaks sandbox',
    );
    expect(await text('Rollouts under way')).toContain('mixed, revision 2 Stage 1 of 2');
    expect(await text('Awaiting approval')).toMatch(
      /1 exception Connect to d.example.com .* by <i>dev<\/i> on laptop/,
    );
    expect(await page.getByRole('note').innerText()).toContain('2 simulated devices');
  }
});

/** Asks the server for the list behind each count on the page, as the device list does. Says how many there were. */
async function expectCountsToMatch(page: Page, within = page.locator('main')) {
  await settled(page);
  const figures = await within
    .locator('a[href^="/devices?"]')
    .evaluateAll((links: any[]) => links.map((link) => [link.href, link.innerText]));
  for (const [href, text] of figures) {
    const query = { ...Object.fromEntries(new URL(href).searchParams), total: 'true' };
    const { total = NaN } = await site.server.client.call(deviceRoutes.list, { query });
    expect(Number(/\d+/.exec(text)![0]), href).toBe(text.includes('%') ? total * 10 : total);
  }
  return figures.length;
}

const tally = (page: Page, text: string) =>
  page.getByRole('status').getByText(text, { exact: true }).waitFor();

test('every figure opens a list of as many devices', async () => {
  const page = await site.open('/');
  expect(await expectCountsToMatch(page)).toBeGreaterThan(20);

  for (const [section, figure, total] of [
    ['Compliance', 'Unknown', '4 devices'],
    ['Sandbox', 'Held, observed', '1 device'],
    ['Findings', '2 devices', '2 devices'],
  ] as const) {
    await region(page, section).getByRole('link', { name: figure }).press('Enter');
    await tally(page, total);
    await page.goBack();
  }
  await page.getByRole('link', { name: '1 exception' }).press('Enter');
  await page.getByRole('heading', { name: 'Approvals', level: 1 }).waitFor();
  await page.getByText('d.example.com').first().waitFor();
});

test('the list counts retired devices as the overview does, shows labels, and is returned to as it was left', async () => {
  const page = await site.open('/devices');
  await tally(page, '10 devices');
  await page.getByRole('search').getByText('Unknown').click();
  await tally(page, '4 devices');
  const first = page.locator('tbody tr').first();
  expect(await first.innerText()).toContain('team=mixed');
  await first.getByRole('link', { name: 'laptop' }).click();
  await page.locator('main').getByRole('link', { name: 'Devices', exact: true }).click();
  await tally(page, '4 devices');
  expect(page.url()).toMatch(/\?verdict=unknown$/);

  await page.getByLabel('Retirement').selectOption('Retired');
  await tally(page, '1 device');
  expect(await first.innerText()).toContain('Retired');
  expect(await first.innerText()).not.toContain('Unknown');
  const { json } = await lockstep(['devices', 'list', '--verdict', 'unknown', '--json'], {
    env: site.server.env,
  });
  expect(json).toHaveLength(4);
});

test('an override is totalled with its worst effect first, names its people, and each count opens as many', async () => {
  const { server } = site;
  const docker = (user: string, effect: string, lock: string) => {
    const where = { user, file: `/home/${user}/settings.json`, scope: 'user' };
    return { ...where, key: 'sandbox.excludedCommands', value: 'docker *', effect, lock, message: 'm' };
  };
  for (const findings of [
    ...['ann', 'ann', 'bob', 'cy'].map((user) => [docker(user, 'blocked', 'sandbox')]),
    [docker('ann', 'blocked', 'sandbox'), docker('zed', 'widens', 'sandbox')],
    [docker('zed', 'widens', 'sandbox'), docker('zed', 'widens', 'domains')],
    [docker('yan', 'widens', 'readPaths')],
  ])
    await (await enrolled(server)).report({ findings } as object);
  // No list of the fleet has an ephemeral device, so no count may.
  const { token } = await server.client.call(enrollmentRoutes.create, { body: { ephemeral: true } });
  const job = await (await TestDevice.create(server)).enroll(token);
  await job.report({ findings: [docker('ci', 'widens', 'sandbox')] } as object);

  const page = await site.open('/');
  expect(await expectCountsToMatch(page, region(page, 'Findings'))).toBe(4);
  expect(await region(page, 'Findings').innerText()).toMatch(
    /docker \*.*5 people: yan, zed, ann, bob, cy\s+7 devices\s+Breaks 3 locks.*on 3\s+Blocked.*on 4.*make/s,
  );
  await page.getByRole('link', { name: 'All findings' }).click();
  await page.getByLabel('Lock', { exact: true }).selectOption('Domains');
  await page.getByRole('link', { name: '1 device' }).click();
  await tally(page, '1 device');
  await page.goBack();
  await page.getByLabel('Lock', { exact: true }).selectOption('Sandbox');
  await page.getByRole('link', { name: '4 people' }).click();
  await tally(page, '4 people');
  await page.getByRole('row', { name: /^ann Blocked.*3 devices/ }).waitFor();
  expect(await page.locator('tbody td:first-child').allInnerTexts()).toEqual(['zed', 'ann', 'bob', 'cy']);
  expect(await expectCountsToMatch(page)).toBe(7);
  await expectAccessible(page);

  const { stdout } = await lockstep(['findings'], { env: server.env });
  const [, id] = /^7 +5 +widens.*"docker \*"\n.*on 3; blocked on 4\n +yan, zed.*--people (\w+)/m.exec(
    stdout,
  )!;
  expect((await lockstep(['findings', '--people', id!], { env: server.env })).stdout).toMatch(
    /^ann +3 +blocked/m,
  );
});

test('the trend gives its numbers by keyboard, and keeps its period in the address', async () => {
  const page = await site.open('/?days=30');
  const trend = region(page, 'Trend');
  await trend.getByRole('application').focus();
  await trend.locator('.recharts-tooltip-wrapper').getByText('Non-compliant').waitFor();
  await trend.getByText('Day', { exact: true }).click();
  await page.waitForURL('/?days=1');
  await expect
    .poll(() => trend.getByRole('radio', { name: 'Day' }).isChecked(), { timeout: 30_000 })
    .toBe(true);
});

test('figures that cannot be read are an error, and can be read again', async () => {
  const page = await site.open('/settings/rules');
  await page.route('**/v1/overview', (route) => route.abort());
  await page.getByRole('link', { name: 'Overview' }).click();
  await page.getByText('The server did not answer').waitFor();
  expect(await region(page, 'Compliance').count()).toBe(0);
  await page.unrouteAll();
  await page.getByRole('button', { name: 'Try again' }).click();
  await region(page, 'Compliance').waitFor();
});
