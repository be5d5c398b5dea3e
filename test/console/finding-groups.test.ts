// One finding in many projects, from a device's report to each place where an administrator looks.
import { deviceRoutes, findingRoutes } from '@lockstep/protocol';
import { groupFindings, type Finding } from '@lockstep/model';
import { expect, test } from 'vitest';
import { enrolled } from '../server/device.fixture.js';
import { lockstep } from '../support/programs.js';
import { expectAccessible, useConsole } from './console.fixture.js';

const site = useConsole();
const findings = Array.from({ length: 200 }, (_, index): Finding => ({
  user: 'dev',
  file: `/home/dev/<b>${index}</b>/.claude/settings.json`,
  scope: 'project',
  key: 'env.BASH_ENV',
  effect: 'widens',
  lock: 'sandbox',
  message: 'env.BASH_ENV gives commands a way out of the sandbox.',
}));

test('a group is shown once, counted once, and loses no file', async () => {
  const { server } = site;
  const device = await enrolled(server);
  await device.sync();
  await device.report({ findings: groupFindings(findings) });
  const { id } = device;
  expect((await server.client.call(deviceRoutes.show, { params: { id } })).findings).toEqual(findings);
  expect((await server.client.call(findingRoutes.overrides, { query: {} })).items).toMatchObject([
    { key: 'env.BASH_ENV', devices: 1, people: 1 },
  ]);

  const { env } = server;
  const brief = (await lockstep(['devices', 'show', id], { env })).stdout;
  expect(brief.match(/breaks sandbox/g)).toHaveLength(1);
  expect(brief).toContain('And in 196 more; --all lists them.');
  const whole = (await lockstep(['devices', 'show', id, '--all'], { env })).stdout;
  expect(findings.filter(({ file }) => !whole.includes(file))).toEqual([]);

  const page = await site.open(`/devices/${id}`);
  const section = page.getByRole('region', { name: 'Findings', exact: true });
  await section.getByText('200 findings').waitFor();
  expect(await section.getByText(findings[0]!.message).count()).toBe(1);
  await expectAccessible(page);
  await section.getByRole('button', { name: 'Show 196 more files' }).click();
  await section.getByText(findings[199]!.file).waitFor();
});
