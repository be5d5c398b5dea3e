import { readFileSync } from 'node:fs';
import {
  approvalRoutes,
  Client,
  enrollmentRoutes,
  keyRoutes,
  peopleRoutes,
  serverRoutes,
  tokenRoutes,
} from '@lockstep/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { outcome } from '../server/admin.fixture.js';
import { holding, independent, setRule } from '../server/people.fixture.js';
import { scratchDevice } from '../support/device.js';
import { lockstep } from '../support/programs.js';
import { MASTER_KEY } from '../support/server.js';
import { expectAccessible, settled, useConsole } from './console.fixture.js';
import { confirm } from './web-policy.fixture.js';

const site = useConsole();
const opens = (token: string) => outcome(holding(site.server, token).client.call(serverRoutes.session, {}));

test('the command that an administrator copies enrols a device', async () => {
  const page = await site.open('/settings', undefined, {
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  await page.getByText('No enrolment tokens').waitFor();
  await page.getByLabel('Labels').fill('team');
  await page.getByRole('button', { name: 'Make a token' }).click();
  await page.getByText('Write "team" as key=value.').waitFor();
  await page.getByLabel('Labels').fill('team=web');
  await page.getByRole('button', { name: 'Make a token' }).click();
  await page.getByRole('button', { name: 'Copy the command' }).click();
  await expectAccessible(page);

  const [, program, ...args] = String(await page.evaluate('navigator.clipboard.readText()')).split(' ');
  const device = scratchDevice();
  onTestFinished(() => device.remove());
  expect(program).toBe('lockstep-agent');
  expect(await device.agent(args)).toMatchObject({ code: 0 });
  await page.reload();
  await page.getByRole('row', { name: /team=web.*1 of 1/ }).waitFor();
});

test('a long list shows its first hundred rows, and the rest on request', async () => {
  const page = await site.open('/');
  const people = Array.from({ length: 130 }, (_, index) => ({
    name: `person-${index}`,
    roles: ['auditor'],
    groupRoles: [],
    createdAt: '2026-01-01T00:00:00Z',
    removedAt: null,
  }));
  await page.route('**/v1/people', (route) => route.fulfill({ json: people }));
  await page.goto('/settings/people');
  const more = page.getByRole('button', { name: 'Show 30 more' });
  await more.waitFor();
  expect(await page.locator('tbody tr').count()).toBe(100);
  await more.click();
  await page.getByRole('cell', { name: 'person-129', exact: true }).waitFor();
});

test('an API token works until it is revoked', async () => {
  const page = await site.open('/settings/tokens');
  await page.getByLabel('Person or program').fill('reporting');
  await page.keyboard.press('Enter');
  const token = await page.getByRole('status').locator('pre').innerText();
  const session = () => new Client({ url: site.server.url, token }).call(serverRoutes.session, {});
  expect(await session()).toMatchObject({ name: 'reporting', roles: ['auditor'] });

  const row = page.getByRole('row', { name: /reporting/ });
  await row.getByRole('button', { name: 'Revoke' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Revoke' }).click();
  await row.getByText('Revoked').waitFor();
  await expect(session()).rejects.toMatchObject({ code: 'unauthorized' });
});

test('whoever is about to end their own access is told so', async () => {
  const page = await site.open('/settings/people', await site.tokenFor('admin', 'myself'));
  const dialog = page.getByRole('dialog');
  async function question(row: RegExp, button: string) {
    await page.getByRole('row', { name: row }).first().getByRole('button', { name: button }).click();
    const text = await dialog.innerText();
    await dialog.getByRole('button', { name: 'Cancel' }).click();
    await dialog.waitFor({ state: 'detached' });
    return text;
  }
  expect(await question(/^myself/, 'Remove')).toMatch(/Remove yourself.*signed out/s);
  await page.getByRole('link', { name: 'API tokens' }).click();
  expect(await question(/^myself.*API token/, 'Revoke')).toMatch(/that you are using.*signed out/s);
  expect(await question(/First token/, 'Revoke')).not.toContain('signed out');
});

test('rotating the signing key retires the old one', async () => {
  const page = await site.open('/settings/keys');
  await page.getByRole('button', { name: 'Rotate' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Rotate' }).click();
  await page.getByText('A new key signs from now on.', { exact: true }).waitFor();
  const { keys } = await site.server.client.call(keyRoutes.list, {});
  expect(keys.map(({ state }) => state)).toEqual(['retired', 'active']);
});

test('an auditor sees every setting and no control', async () => {
  const page = await site.open('/settings', await site.tokenFor('auditor'));
  for (const name of ['API tokens', 'People', 'Keys', 'Rules', 'Enrolment']) {
    await page.getByRole('link', { name }).click();
    await page.getByRole('link', { name }).and(page.locator('[aria-current=page]')).waitFor();
    await settled(page);
    expect(await page.locator('main').getByRole('row').count(), name).toBeGreaterThan(1);
    expect(await page.locator('main :is(button, input, select)').count(), name).toBe(0);
  }
});

test("approving a new person's role keeps their waiting token, and taking a role ends one", async () => {
  const { client } = site.server;
  const reviewer = await independent(site.server, 'reviewer', 'approver');
  await setRule(client, true);
  const page = await site.open('/settings/tokens');
  await page.getByLabel('Person or program').fill('newcomer');
  await page.keyboard.press('Enter');
  const token = await page.getByRole('status').locator('pre').innerText();
  await page.getByRole('link', { name: 'People' }).click();
  await page.getByLabel('Name').fill('newcomer');
  await page.keyboard.press('Enter');
  await page.getByText('Grant newcomer the role auditor').waitFor();

  const approve = (id: string) =>
    outcome(reviewer.client.call(approvalRoutes.approve, { params: { id }, body: {} }));
  const [minting, grant] = (await client.call(approvalRoutes.list, { query: { state: 'pending' } })).items;
  expect([await approve(grant!.id), await approve(minting!.id), await opens(token)]).toEqual([
    'ok',
    'ok',
    'ok',
  ]);

  const second = await client.submit(tokenRoutes.create, { body: { name: 'newcomer', role: 'auditor' } });
  await client.call(peopleRoutes.revoke, { params: { name: 'newcomer', role: 'auditor' } });
  expect(await approve(second.shipped ? '' : second.approval.id)).toBe('409 stale-approval');
});

test('after a restore, its one token signs in and confirms what is suspended', async () => {
  const { client, token, dataDir } = site.server;
  await client.call(enrollmentRoutes.create, { body: {} });
  const env = { DATABASE_URL: site.databaseUrl, LOCKSTEP_MASTER_KEY: MASTER_KEY, LOCKSTEP_DATA_DIR: dataDir };
  const { wayIn } = (await lockstep(['restore', '--external', '--json'], { env })).json;
  expect(await opens(token)).toBe('401 unauthorized');

  const page = await site.open('/', readFileSync(wayIn.file, 'utf8').trim());
  const notice = page.getByRole('alert').filter({ hasText: 'Suspended since a restore' });
  await notice.getByRole('link', { name: /enrolment token/ }).click();
  await confirm(page.getByRole('row', { name: /Suspended/ }), 'Confirm');
  await page.getByRole('row', { name: /Active.*0 of 1/ }).waitFor();
  await notice.getByRole('link', { name: /tokens and sign-ins/ }).click();
  await expectAccessible(page);
  await confirm(page.getByRole('row', { name: /First token.*Suspended/ }), 'Confirm');
  await page.getByRole('row', { name: /First token.*Active/ }).waitFor();
  expect(await opens(token)).toBe('ok');

  for (const link of [/people/i, /tokens and sign-ins/i]) {
    await notice.getByRole('link', { name: link }).click();
    await page.getByRole('table', { name: link }).waitFor();
    await confirm(page.locator('main'), 'Confirm all');
    await notice.getByRole('link', { name: link }).waitFor({ state: 'detached' });
  }
  expect(await notice.count()).toBe(0);
});
