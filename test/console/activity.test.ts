import { text } from 'node:stream/consumers';
import { activityRoutes, monitorRoutes, policyRoutes } from '@lockstep/protocol';
import type { Locator, Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { at, began, blocked, daysAgo, sendActivity, wouldBlock } from '../server/activity.fixture.js';
import { publish } from '../server/admin.fixture.js';
import { enrolled, type TestDevice } from '../server/device.fixture.js';
import { expectAccessible, useConsole } from './console.fixture.js';
import { expectNoMarkup, MARKUP } from './web-policy.fixture.js';

const site = useConsole();
const devices = {} as Record<'web' | 'data', TestDevice>;

const PATIENT = { timeout: 30_000 };
const BASE = `name: base
settings:
  sandbox:
    enabled: true
    network:
      allowManagedDomainsOnly: true
      deniedDomains: [prod.example.com]
`;
const source = (name: string) => `# Ask before you add a host.
name: ${name}
extends: base
match: { team: ${name} }
priority: 1
settings:
  sandbox:
    network:
      allowedDomains:
        - ${name}.example.com # ours
`;
const textOf = async (name: string) =>
  (await site.server.client.call(policyRoutes.show, { params: { name } })).source.text;

const words = async (locator: Locator) => (await locator.innerText()).replace(/\s+/g, ' ').trim();
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const sees = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
const hosts = (page: Page) =>
  page.getByRole('table', { name: 'Hosts' }).locator('td:first-child a').allInnerTexts();
const expectHosts = (page: Page, ...names: string[]) =>
  expect
    .poll(async () => (await hosts(page)).toSorted(), PATIENT)
    .toEqual(names.map((name) => `${name}.example.com:443`));

async function release(page: Page) {
  await button(page, 'Review changes').click();
  await button(page, 'Publish').click();
  await sees(page, /Revision \d+ of \w+ is published/);
}

test('with no activity, the page says what would fill it, and how long that is kept', async () => {
  const page = await site.open('/activity');
  await sees(page, 'No device reported a blocked host in the last 7 days');
  expect(await region(page, 'Trend').count()).toBe(0);
  await page.goto('/activity?days=120');
  await sees(page, 'Activity is kept for 90 days');
  await page.goto('/settings/rules');
  await sees(page, 'client sessions are kept for 90 days');
});

test('it shows hosts, their people and the trend, in light, in dark and narrow', async () => {
  const { server } = site;
  const children = ['web', 'data'].map((name) => ({ file: `${name}.yaml`, text: source(name) }));
  await publish(server, { file: 'base.yaml', text: BASE }, ...children);
  for (const team of ['web', 'data'] as const) {
    devices[team] = await enrolled(server, { team }, `${team}-laptop`);
    await devices[team].sync();
    await devices[team].report();
  }
  await sendActivity(
    devices.web,
    [
      blocked('shared.example.com:443', { count: 3 }),
      blocked('shared.example.com:443', { user: MARKUP }),
      blocked('paste.example.com:443'),
      blocked('docs.example.com:443', { kind: 'fetch' }),
      blocked('prod.example.com:443'),
      blocked('prod.example.com:443', at(daysAgo(20))),
      blocked('old.example.com:443', at(daysAgo(20))),
    ],
    { sessions: [began('web', 1, { count: 4 }), began('web', 2, { count: 2, user: MARKUP })] },
  );
  await sendActivity(devices.data, [
    blocked('shared.example.com:443', { user: 'ops' }),
    wouldBlock('tracker.example.com:443', { user: 'ops', extension: MARKUP, count: 2 }),
  ]);

  for (const [colorScheme, width] of [
    ['light', 1024],
    ['dark', 400],
  ] as const) {
    const page = await site.open('/activity', undefined, { colorScheme, viewport: { width, height: 800 } });
    await expectAccessible(page);
    expect(await words(page.locator('tbody tr').first())).toMatch(
      /^shared\.example\.com:443 Blocked .* 3 people on 2 devices 5 /,
    );
    expect(await words(region(page, 'Trend'))).toContain('Blocked: 8 Would block: 2');
    expect(await page.getByText('cut short').count()).toBe(0);
    await page.getByRole('link', { name: '3 people' }).click();
    await page.getByRole('row', { name: /^ops data-laptop data Blocked 1/ }).waitFor();
    await expectNoMarkup(page);
    await expectAccessible(page);
  }
});

test('each filter narrows the list, and is kept in the address', async () => {
  const page = await site.open('/activity');
  await expectHosts(page, 'docs', 'paste', 'prod', 'shared', 'tracker');
  await page.getByText('New in this period').click();
  await expectHosts(page, 'docs', 'paste', 'shared', 'tracker');
  await page.getByLabel('Outcome').selectOption('would-block');
  await expectHosts(page, 'tracker');
  await button(page, 'Clear all').click();
  await page.getByLabel('Policy', { exact: true }).selectOption('data');
  await expectHosts(page, 'shared', 'tracker');
  const [saved] = await Promise.all([page.waitForEvent('download'), button(page, 'Export').click()]);
  const lines = (await text(await saved.createReadStream())).trim().split('\n');
  expect(lines.map((line): string => JSON.parse(line).target).toSorted()).toEqual([
    'shared.example.com:443',
    'tracker.example.com:443',
  ]);
  await button(page, 'Clear all').click();

  await page.getByLabel('Period', { exact: true }).selectOption('30');
  await page.getByPlaceholder('Device').fill('web-');
  await page.getByRole('option', { name: /web-laptop/ }).click();
  await page.getByLabel('Search by host').fill('d.example');
  await expectHosts(page, 'old', 'prod', 'shared');
  await page.reload();
  await expectHosts(page, 'old', 'prod', 'shared');
  await button(page, 'Remove the filter Device: web-laptop').waitFor();

  await page.goto('/activity?label=team%3Ddata&q=paste');
  await sees(page, 'No host matches');
  await page.goto('/activity?outcome=nonsense');
  await sees(page, 'The address has a wrong "outcome"');
});

test("the overview shows what is newly blocked, a device's page its hosts and sessions, and a report the sessions", async () => {
  const page = await site.open('/');
  await expectAccessible(page);
  const card = await words(region(page, 'Newly blocked'));
  expect(card).toContain('shared.example.com:443 3 people on 2 devices');
  expect(card).not.toMatch(/prod\.|old\.|tracker\./);

  await page.goto(`/devices/${devices.web.id}`);
  await expectHosts(page, 'docs', 'old', 'paste', 'prod', 'shared');
  await page.getByRole('row', { name: /^web, revision 1 dev Claude Code 2\.1\.358 4/ }).waitFor();
  await page.getByRole('row', { name: /^web, revision 2 .* 2\.1\.358 2 / }).waitFor();
  await expectNoMarkup(page);
  await expectAccessible(page);

  await page.goto('/audit/reports');
  await page.getByRole('row', { name: 'web r1 4 1' }).waitFor();
});

test('a role that may not write is told why it has no buttons', async () => {
  const page = await site.open('/activity', await site.tokenFor('auditor'));
  await sees(page, 'Your role cannot allow or dismiss a host.');
  expect(await page.getByRole('table').getByRole('button').count()).toBe(0);
});

test('a dismissed row keeps its place and the focus, so that one key undoes it', async () => {
  const dismissed = async () =>
    (await site.server.client.call(activityRoutes.list, { query: { dismissed: 'true' } })).items.length;
  const page = await site.open('/activity', await site.tokenFor('author'));
  await button(page, 'Dismiss: paste.example.com:443').focus();
  const before = await hosts(page);
  for (const [label, total] of [
    ['Undo', 1],
    ['Dismiss', 0],
    ['Undo', 1],
  ] as const) {
    const reread = page.waitForResponse(/\/v1\/activity\?/);
    await page.keyboard.press('Enter');
    await reread;
    await button(page, `${label}: paste.example.com:443`).and(page.locator(':focus')).waitFor();
    expect([await dismissed(), await hosts(page)]).toEqual([total, before]);
  }

  await page.goto('/activity?q=paste');
  await button(page, 'Show the dismissed hosts').click();
  await button(page, 'Bring back: paste.example.com:443').click();
  await expect.poll(dismissed, PATIENT).toBe(0);

  await page.goto('/activity/people?target=paste.example.com:443');
  await button(page, 'Dismiss: paste.example.com:443').click();
  await button(page, 'Bring back: paste.example.com:443').click();
  await button(page, 'Dismiss: paste.example.com:443').waitFor();
  expect(await dismissed()).toBe(0);
});

test('allowed hosts join the unsaved draft under their own keys, with their risks', async () => {
  const page = await site.open('/policies/web/edit');
  const editor = page.getByRole('textbox', { name: 'Policy text' });
  const allow = async (host: string) => {
    await page.getByRole('navigation', { name: 'Main' }).getByRole('link', { name: 'Activity' }).click();
    await button(page, `Allow in policy: ${host}.example.com:443`).click();
  };
  await page.getByLabel('Allowed hosts').fill('typed.example.com');
  await page.keyboard.press('Enter');

  await allow('paste');
  await sees(page, /Risky\. It is a paste site/);
  await expectAccessible(page);
  await button(page, 'Remove paste.example.com').click();
  await page.reload();
  await sees(page, 'Your draft lacks paste.example.com');

  await allow('docs');
  await sees(page, 'Your draft has docs.example.com under extensions.webFetch');
  expect(await page.getByText('Risky').count()).toBe(0);

  await allow('shared');
  const choices = page.getByRole('list', { name: 'Policies' });
  expect(await words(choices)).toMatch(/^web 2 people asked.* data 1 person asked.* base Extended by/);
  await expectAccessible(page);
  await choices.getByRole('link', { name: 'Open a draft: web' }).click();
  await editor.getByText('shared.example.com').waitFor();
  expect(await textOf('web')).toBe(source('web'));
  await release(page);
  expect(await textOf('web')).toBe(
    `${source('web').replace('settings:', 'extensions:\n  webFetch:\n    - docs.example.com\n$&')}        - typed.example.com\n        - shared.example.com\n`,
  );
});

test('where no entry can be drafted, it says why', async () => {
  const page = await site.open('/activity');
  for (const [host, why] of [
    ['docs', 'Allowed now'],
    ['prod', 'a deny wins'],
    ['tracker', `The extension ${MARKUP} asked`],
  ]) {
    await button(page, `Allow in policy: ${host}.example.com:443`).click();
    const dialog = page.getByRole('dialog');
    expect(await words(dialog)).toContain(why);
    expect(await dialog.getByText('Open a draft').count()).toBe(0);
    await page.keyboard.press('Escape');
    await dialog.waitFor({ state: 'detached' });
  }
});

test('a draft that would undo a monitored revision asks first, and leads back to the list as it was', async () => {
  const policies = [{ file: 'data.yaml', text: source('data').replace('priority: 1', 'priority: 2') }];
  await site.server.client.call(policyRoutes.publish, { body: { policies, monitor: true } });
  const page = await site.open('/activity?policy=data');
  await button(page, 'Allow in policy: shared.example.com:443').click();
  await sees(page, 'Revision 2 is being monitored, with changes that your draft lacks');
  expect(await button(page, 'Review changes').isDisabled()).toBe(true);
  await page.locator('main').getByRole('link', { name: 'Activity' }).click();
  await expectHosts(page, 'shared', 'tracker');
  await site.server.client.call(monitorRoutes.end, { params: { name: 'data' }, query: { revision: 2 } });
});

test('learning is set on a page or in the form, and is marked wherever the policy shows', async () => {
  const page = await site.open('/policies/base');
  await page.getByRole('link', { name: 'Start learning' }).click();
  await sees(page, 'Your draft has learn: true');
  await release(page);
  await sees(page, 'This policy learns: its domain lock is off');
  expect(await words(page.getByRole('group', { name: 'Domains' }))).toContain('Off: learning');
  await expectAccessible(page);

  await page.goto('/policies/web/edit');
  await sees(page, 'From base. The lock is off meanwhile.');
  await page.getByRole('switch', { name: 'Learn' }).uncheck();
  await release(page);
  expect(await textOf('web')).toContain('\nlearn: false\n');
  await page.goto('/policies');
  expect(await words(page.getByRole('row', { name: /^data/ }))).toMatch(/Learning Sandbox 1/);
  expect(await words(page.getByRole('row', { name: /^web/ }))).toMatch(/revision \d Sandbox, Domains/);
});

test('a long list has pages, and says when it is cut short', async () => {
  const counts = Array.from({ length: 60 }, (_, index) =>
    blocked(`${'x'.repeat(60)}${index}.example.net:443`),
  );
  await sendActivity(devices.data, counts, { omitted: [{ user: 'dev', count: 1200, at: daysAgo(0) }] });
  const page = await site.open('/activity?q=example.net');
  await sees(page, /This list is cut short\. 1 account on 1 device .* at least 1,200 attempts/);
  await expectAccessible(page);
  const first = await hosts(page);
  await button(page, 'Next').click();
  await expect.poll(async () => (await hosts(page)).length, PATIENT).toBe(10);
  expect(new Set([...first, ...(await hosts(page))]).size).toBe(60);
});
