// One device whose Codex file is someone else's, from the agent to every place that shows it.
import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { withoutCodexHooks } from '../support/device.js';
import { lockstep } from '../support/programs.js';
import { FOUR_LOCKS, workstation } from '../support/workstation.js';
import { expectAccessible, useConsole } from './console.fixture.js';

const site = useConsole();
const FILE = '/etc/codex/requirements.toml';

test('a foreign Codex file keeps a device from looking compliant anywhere, until it is moved', async () => {
  const laptop = workstation();
  onTestFinished(() => laptop.remove());
  const admin = (...args: string[]) => lockstep(args, { env: site.server.env });
  laptop.write('/both.json', { name: 'both', targets: ['claude-code', 'codex'], settings: FOUR_LOCKS });
  await admin('policy', 'publish', laptop.path('/both.json'));
  laptop.write(FILE, '');
  const { token } = (await admin('enrollment', 'create', '--json')).json;
  const { device: id } = await laptop.enroll({ url: site.server.url, token });

  const listed = (await admin('devices', 'list', '--verdict', 'non-compliant', '--json')).json;
  expect(listed).toMatchObject([
    { id, locks: { domains: { state: 'held' } }, worstLocks: { domains: { state: 'broken' } } },
  ]);
  expect((await admin('devices', 'show', id)).stdout).toContain(`Codex (${FILE}: foreign)`);
  const [reported] = JSON.parse((await admin('report', '--format', 'json')).stdout).devices;
  expect(reported.verdict).toBe('non-compliant');
  expect(reported.locks.domains.state).toBe('broken');
  expect(reported.lapses[0].cause).toMatch(/^Codex: .* not written by Lockstep/);

  const list = await site.open('/devices?lock=domains%3Dbroken');
  const icons = list.getByRole('img', { name: /: broken$/ });
  await icons.first().waitFor();
  expect(await icons.count()).toBe(4);

  const page = await site.open(`/devices/${id}`);
  await page.getByText('All four locks are broken. Codex:').waitFor();
  const section = page.getByRole('region', { name: 'Codex', exact: true });
  expect(await section.innerText()).toContain("was another tool's file");
  await expectAccessible(page);

  const policy = await site.open('/policies/both');
  await policy.getByRole('textbox', { name: 'Host' }).fill('corp.test');
  const answers = policy.getByRole('region', { name: 'Would this be allowed?' });
  await answers.getByText('The host is on the list, for every port.').first().waitFor();
  expect(await answers.innerText()).toMatch(/for Claude Code on [^]*for Codex on /);

  rmSync(laptop.path(FILE));
  await laptop.agent(['sync']);
  const rendered = await admin('policy', 'render', laptop.path('/both.json'), '--target', 'codex');
  const ownDenies = /"(\/var\/lib\/lockstep\/spool|~\/\.local\/state\/lockstep\/sessions\.jsonl)",\s*/g;
  expect(withoutCodexHooks(laptop.read(FILE)).replace(ownDenies, '')).toBe(rendered.stdout);
  expect((await admin('devices', 'show', id, '--json')).json.verdict).toBe('compliant');
});
