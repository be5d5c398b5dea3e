import { existsSync } from 'node:fs';
import { deviceRoutes } from '@lockstep/protocol';
import type { Locator, Page } from 'playwright-core';
import { afterAll, expect, test } from 'vitest';
import { sendActivity, wouldBlock } from '../server/activity.fixture.js';
import { enrolled, TestDevice } from '../server/device.fixture.js';
import { MANAGED_FILE } from '../support/device.js';
import { USER_FILE, workstation } from '../support/workstation.js';
import { expectAccessible, useConsole } from './console.fixture.js';

const site = useConsole();
const machine = workstation();
afterAll(() => machine.remove());

async function makeToken(step: Locator): Promise<string> {
  await step.getByRole('button', { name: 'Make a token' }).click();
  return /--token (\S+)/.exec(await step.getByText('lockstep-agent enroll').innerText())![1]!;
}

/** Ends on the overview. */
async function publishDraft(page: Page): Promise<void> {
  await page.getByRole('button', { name: 'Review changes' }).click();
  await page.getByRole('button', { name: 'Publish', exact: true }).click();
  await page.getByRole('region', { name: 'The four locks' }).waitFor();
  await page.getByRole('link', { name: 'Overview' }).click();
}

async function runJob(token: string): Promise<void> {
  const job = await (await TestDevice.create(site.server, 'ci-job')).enroll(token);
  await job.sync();
  await job.report();
}

test('a new installation tells an auditor what is missing, and offers nothing to change', async () => {
  const page = await site.open('/', await site.tokenFor('auditor'));
  await page.getByText('No device has enrolled yet').waitFor();
  expect(await page.locator('main').getByRole('button').count()).toBe(0);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'See the policies' }).click();
  await page.getByText('An administrator or an author writes the first one.').waitFor();
}, 60_000);

test('it sees an ephemeral device, and keeps the command that further jobs need', async () => {
  const page = await site.open('/');
  const step = page.getByRole('listitem', { name: /^Enrol a device/ });
  await step.getByLabel('Devices').fill('2');
  await step.getByLabel('Ephemeral').check();
  const token = await makeToken(step);
  await runJob(token);
  await step.getByText(/ci-job enrolled .* It is ephemeral/).waitFor();
  expect(await step.innerText()).toContain(token);
  await expectAccessible(page);
  await runJob(token);
  await step.getByText(token).waitFor({ state: 'detached' });
});

test('it leads an administrator to a real device, and a learning policy that is monitored before it is in force', async () => {
  machine.write(USER_FILE, { sandbox: { network: { allowedDomains: ['own.example.com'] } } });
  const page = await site.open('/');
  const step = page.locator('[aria-current=step]');
  const dialog = page.getByRole('dialog');
  const first = page.getByRole('listitem', { name: /^Enrol a device/ });
  await first.getByLabel('Devices').fill('5');
  const token = await makeToken(first);
  await machine.enroll({ url: /--server (\S+)/.exec(await first.innerText())![1], token });
  await first.getByText('running there with its service manager').waitFor();
  expect(await first.innerText()).toContain(token);

  await step.getByRole('link', { name: 'Write a policy that learns' }).click();
  await page.getByRole('button', { name: 'Review changes' }).click();
  await dialog.getByLabel('Monitor first').check();
  await dialog.getByRole('button', { name: 'Start monitoring' }).click();
  await page.getByText('0 of 1 device reported. Nothing is known yet.').waitFor();

  await page.getByRole('link', { name: 'Overview' }).click();
  await machine.agent(['sync']);
  await step.getByText(/1 of 1 device reported.*1 local setting would stop working/).waitFor();
  expect(existsSync(machine.path(MANAGED_FILE))).toBe(false);
  await step.getByRole('link', { name: 'Review and put in force' }).click();
  await page.getByRole('row', { name: /own\.example\.com/ }).waitFor();
  await page.getByRole('button', { name: 'Put in force' }).click();
  await dialog.getByText('1 of 1 device', { exact: true }).waitFor();
  await expectAccessible(page);
  await dialog.getByRole('button', { name: 'Put in force' }).click();
  await page.getByText('1 assigned').waitFor();

  await machine.agent(['sync']);
  expect(existsSync(machine.path(MANAGED_FILE))).toBe(true);
  await page.getByRole('link', { name: 'Overview' }).click();
  await step.getByText('Waiting for the first unlisted host').waitFor();
}, 120_000);

test('it ticks learning and review by what was recorded, and gives way once the policy enforces', async () => {
  const page = await site.open('/');
  const step = page.locator('[aria-current=step]');
  const other = await enrolled(site.server);
  await other.sync();
  await other.report();
  await sendActivity(other, [wouldBlock('needed.example.com:443'), wouldBlock('noise.example.net:443')]);
  const review = step.getByRole('link', { name: 'Review 2 entries that new-policy lacks' });
  await review.waitFor();
  await expectAccessible(page);
  await review.click();
  await page.getByRole('button', { name: 'Dismiss: noise' }).click();
  await page.getByRole('button', { name: 'Undo: noise' }).waitFor();
  await page.getByRole('button', { name: 'Allow in policy: needed' }).click();
  await publishDraft(page);
  await step.getByRole('link', { name: 'Enforce new-policy' }).waitFor();
  expect(await page.getByRole('listitem', { name: /\(done\)$/ }).count()).toBe(3);
  await step.getByRole('link', { name: 'Enforce new-policy' }).click();
  await publishDraft(page);
  await page.locator('main a[href*="verdict="]').first().waitFor();
  await page.getByText('Set up Lockstep').waitFor({ state: 'detached' });
}, 120_000);

test("a token's command stays when its first device turns the guide into the overview", async () => {
  const { client } = site.server;
  for (const { id } of (await client.call(deviceRoutes.list, { query: {} })).items)
    await client.call(deviceRoutes.retire, { params: { id }, body: {} });
  const page = await site.open('/');
  const step = page.getByRole('listitem', { name: /^Enrol a device/ });
  await step.getByLabel('Devices').fill('5');
  const token = await makeToken(step);
  await (await TestDevice.create(site.server)).enroll(token);
  await page.locator('main a[href*="verdict="]').first().waitFor();
  expect(await page.locator('main').innerText()).toContain(token);
});
