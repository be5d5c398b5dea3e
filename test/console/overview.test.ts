import { randomUUID } from 'node:crypto';
import { deviceRoutes, exceptionRoutes, policyRoutes } from '@lockstep/protocol';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { policy } from '../server/admin.fixture.js';
import { mixedFleet } from '../server/overview.fixture.js';
import { sql } from '../support/postgres.js';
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
    expect(await text('Commonest findings')).toContain(
      '<b>make</b> sandbox.excludedCommands 2 devices Takes effect',
    );
    expect(await text('Rollouts under way')).toContain('mixed, revision 2 Stage 1 of 2');
    expect(await text('Awaiting approval')).toMatch(
      /1 exception Connect to d.example.com .* by <i>dev<\/i> on laptop/,
    );
    expect(await page.getByRole('note').innerText()).toContain('2 simulated devices');
  }
});

test('every figure opens a list of as many devices', async () => {
  const page = await site.open('/');
  await settled(page);
  const figures = await page
    .locator('main a[href^="/devices?"]')
    .evaluateAll((links: any[]) => links.map((link) => [link.href, link.innerText]));
  expect(figures.length).toBeGreaterThan(20);
  for (const [href, text] of figures) {
    const query = { ...Object.fromEntries(new URL(href).searchParams), total: 'true' };
    const { total = NaN } = await site.server.client.call(deviceRoutes.list, { query });
    expect(Number(/\d+/.exec(text)![0]), href).toBe(text.includes('%') ? total * 10 : total);
  }

  for (const [section, figure, total] of [
    ['Compliance', 'Unknown', '4 devices'],
    ['Sandbox', 'Held, observed', '1 device'],
    ['Commonest findings', 'make', '2 devices'],
  ] as const) {
    await region(page, section).getByRole('link', { name: figure }).press('Enter');
    await page.getByRole('status').getByText(total, { exact: true }).waitFor();
    await page.goBack();
  }
  await page.getByRole('link', { name: '1 exception' }).press('Enter');
  await page.getByRole('heading', { name: 'Approvals', level: 1 }).waitFor();
  await page.getByText('d.example.com').first().waitFor();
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
