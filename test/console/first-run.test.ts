import { existsSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { MANAGED_FILE } from '../support/device.js';
import { USER_FILE, workstation } from '../support/workstation.js';
import { expectAccessible, useConsole } from './console.fixture.js';

const site = useConsole();
const machine = workstation();
afterAll(() => machine.remove());

test('a new installation tells an auditor what is missing, and offers nothing to change', async () => {
  const page = await site.open('/', await site.tokenFor('auditor'));
  await page.getByText('No device has enrolled yet').waitFor();
  expect(await page.locator('main').getByRole('button').count()).toBe(0);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'See the policies' }).click();
  await page.getByText('An administrator or an author writes the first one.').waitFor();
}, 60_000);

test('it leads an administrator to a real device, and a policy that is monitored before it is in force', async () => {
  machine.write(USER_FILE, { sandbox: { network: { allowedDomains: ['own.example.com'] } } });
  const page = await site.open('/');
  const step = page.locator('[aria-current=step]');
  const dialog = page.getByRole('dialog');
  await step.getByRole('button', { name: 'Make a token' }).click();
  const command = await step.getByText('lockstep-agent enroll').innerText();
  await expectAccessible(page);
  const [, url, token] = /--server (\S+) --token (\S+)/.exec(command)!;
  await machine.enroll({ url, token });

  await step.getByRole('link', { name: 'Write a policy' }).click();
  await page.getByRole('button', { name: 'Review changes' }).click();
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
  await page.locator('main a[href*="verdict="]').first().waitFor();
  expect(await page.getByText('Set up Lockstep').count()).toBe(0);
}, 120_000);
