import { readdirSync } from 'node:fs';
import {
  activityRoutes,
  approvalRoutes,
  Client,
  deviceRoutes,
  exceptionRoutes,
  monitorRoutes,
  rolloutRoutes,
  suggestionRoutes,
} from '@lockstep/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { CHECKOUT, lockstep, run, scratch, start } from '../support/programs.js';

const script = (name: string) => ['--import', 'tsx', `scripts/${name}.ts`];

function scratchFolder() {
  const folder = scratch();
  onTestFinished(() => folder.remove());
  return folder.path;
}

test('the demo shows its four results and leaves nothing behind', async () => {
  const folder = scratchFolder();
  const env = { HOME: folder, TMPDIR: folder, TSX_DISABLE_CACHE: '1' };
  const { code, stdout, stderr } = await run(process.execPath, script('demo'), { cwd: CHECKOUT, env });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(
    /✓ Allowed[^]*✓ Blocked[^]*✓ Local setting defeated[^]*✓ Hook stopped[^]*demo-laptop .* demo r1/,
  );
  expect(readdirSync(folder)).toEqual([]);
});

test('the start script publishes the ready policies the first time only', async () => {
  const options = { cwd: CHECKOUT, env: { HOME: scratchFolder(), LOCKSTEP_PORT: '0' } };
  const names = async () =>
    (await lockstep(['policy', 'list', '--json'], options)).json.map(({ name }: any) => name);
  async function whileRunning(work: () => Promise<void>) {
    const server = start(process.execPath, script('start'), options);
    try {
      await server.prints(/Enrolling a real machine installs the baseline/);
      await work();
    } finally {
      expect(await server.stop()).toMatchObject({ code: 0 });
    }
  }
  await whileRunning(async () => {
    expect(await names()).toEqual(['baseline', 'ci', 'contractors', 'engineering']);
    await lockstep(['policy', 'delete', 'ci'], options);
  });
  await whileRunning(async () => expect(await names()).not.toContain('ci'));
});

test('the console demo serves a mixed fleet and open work to each role, and leaves nothing after Ctrl-C', async () => {
  const folder = scratchFolder();
  const env = { HOME: folder, TMPDIR: folder, TSX_DISABLE_CACHE: '1' };
  const demo = start(process.execPath, [...script('demo'), '--console', '--devices', '30'], {
    cwd: CHECKOUT,
    env,
  });
  onTestFinished(async () => {
    await demo.stop();
  });
  const [, url] = await demo.prints(/The console is at (\S+)\. [^]*Ctrl-C/);
  const as = (role: string) =>
    new Client({ url, token: RegExp(`^  ${role} +(\\S+)`, 'm').exec(demo.output())![1] });

  const { items: devices } = await as('auditor').call(deviceRoutes.list, { query: {} });
  expect(devices.map(({ hostname, labels }) => `${hostname} ${labels.simulated}`)).toEqual(
    Array(30).fill(expect.stringMatching(/^sim-\d{4} true$/)),
  );
  expect(devices.map(({ verdict }) => verdict)).toEqual(
    expect.arrayContaining(['compliant', 'non-compliant', 'unknown']),
  );
  const monitor = await as('author').call(monitorRoutes.show, { params: { name: 'research' }, query: {} });
  expect(monitor.stopped.commonest).toContainEqual(expect.objectContaining({ value: 'models.example.net' }));
  expect((await as('admin').call(rolloutRoutes.list, { query: {} })).items).toMatchObject([
    { state: 'running' },
  ]);
  const newlyBlocked = { outcome: 'blocked', onlyNew: 'true' } as const;
  const fresh = await as('auditor').call(activityRoutes.list, { query: newlyBlocked });
  const targets = fresh.items.map(({ target }) => target);
  expect(targets).toEqual(expect.arrayContaining(['api.payments.example.net:443', 'paste.example.org:443']));
  expect(targets).not.toContain('telemetry.example.net:443');
  const suggested = (name: string) =>
    as('author').call(suggestionRoutes.list, { params: { name }, query: {} });
  expect(await suggested('support')).toMatchObject({ learns: true, total: 4 });
  expect((await suggested('engineering')).entries).toContainEqual(
    expect.objectContaining({
      value: 'paste.example.org',
      risks: [expect.objectContaining({ code: 'paste' })],
    }),
  );
  const sessions = await as('auditor').call(activityRoutes.sessions, { query: { device: devices[0].id } });
  expect(sessions.items).not.toEqual([]);
  const query = { state: 'pending' } as const;
  expect((await as('approver').call(exceptionRoutes.list, { query })).items).toHaveLength(3);
  const [{ id }] = (await as('approver').call(approvalRoutes.list, { query })).items;
  expect(await as('approver').call(approvalRoutes.approve, { params: { id }, body: {} })).toMatchObject({
    state: 'approved',
  });

  expect(await demo.stop('SIGINT')).toMatchObject({ code: 0, stderr: '' });
  expect(readdirSync(folder)).toEqual([]);
  await expect(as('admin').call(deviceRoutes.list, { query: {} })).rejects.toMatchObject({
    code: 'unreachable',
  });
});
