// From a refusal in a real sandbox to the wire, and to `lockstep-agent activity`. The tests share one device, in order.
import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync } from 'node:fs';
import { lineOf } from '@lockstep/settings';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launcherMachine, PROJECT, type LauncherMachine } from '../launcher/machine.js';
import { STATE_FOLDER } from '../support/device.js';
import { start } from '../support/programs.js';

const PLANTED = 'planted-secret';
const SPOOL = `${STATE_FOLDER}/spool/activity`;
const CURL = `curl -s -o /dev/null --noproxy ''`;

let machine: LauncherMachine;
beforeAll(async () => {
  machine = await launcherMachine();
  await machine.publish();
});
afterAll(() => machine.remove());

const asDev = (...args: string[]) =>
  machine.dev.agent(['--root', machine.root, ...args], { cwd: machine.project });
const run = (script: string) => asDev('run', '--', 'sh', '-c', script);
const sent = () => machine.authority.activity.flatMap(({ counts }) => counts);
const filesWith = (text: string) =>
  spawnSync('grep', ['-rlF', text, machine.path(STATE_FOLDER)], { encoding: 'utf8' }).stdout;

test('with no daemon, every source is counted and listed, and sync sends it with no secret', async () => {
  const url = (host: string) => `http://ann:${PLANTED}@${host}/${PLANTED}?key=${PLANTED}`;
  const fetch = (host: string) => `${CURL} '${url(host)}'`;
  const server = ['sh', '-c', fetch('server.test'), PLANTED];
  machine.save(`${PROJECT}/.mcp.json`, { mcpServers: { wiki: { command: 'sh', args: server.slice(1) } } });
  const [ran] = await Promise.all([
    run(
      `${machine.listed.fetch}; echo ${PLANTED} >&2; ${['RUN.test', 'run.test.', 'run.test'].map(fetch).join(';')}`,
    ).ended,
    machine.hook(fetch('hook.test')).ended,
    machine.server(server).ended,
    machine.ownHook('web-fetch', { input: JSON.stringify({ tool_input: { url: url('Bücher.test') } }) })
      .ended,
  ]);
  expect(ran.stdout).toContain(machine.listed.canary);
  expect([filesWith('run.test'), filesWith(PLANTED)]).toEqual([expect.stringContaining(SPOOL), '']);

  const rows = [
    { kind: 'connect', target: 'run.test:80', count: 3 },
    { kind: 'connect', target: 'hook.test:80', count: 1 },
    { kind: 'connect', target: 'server.test:80', count: 1 },
    { kind: 'fetch', target: 'xn--bcher-kva.test:443', count: 1 },
  ];
  const times = { firstAt: expect.any(String), lastAt: expect.any(String) };
  const listed = rows.map((row) => ({ ...row, outcome: 'blocked', devices: 1, users: 1, ...times }));
  expect((await asDev('activity', '--json').ended).json).toEqual(listed);

  expect(await machine.agent(['sync'])).toMatchObject({ code: 0, stderr: '' });
  expect(new Set(sent().map(({ user, target, extension }) => [user, target, extension].join()))).toEqual(
    new Set([
      'dev,run.test:80,',
      'dev,hook.test:80,curl',
      'dev,server.test:80,wiki',
      'dev,xn--bcher-kva.test:443,',
    ]),
  );
  expect(JSON.stringify(machine.authority.activity) + filesWith(PLANTED)).not.toContain(PLANTED);

  const agent = lineOf([machine.dev.node, machine.dev.script, '--root', machine.root, 'activity']);
  const [inside, table, other, wrong] = await Promise.all([
    run(`${agent} --json`).ended,
    asDev('activity', '--since', '1h', '--outcome', 'blocked').ended,
    asDev('activity', '--outcome', 'would-block', '--json').ended,
    asDev('activity', '--since', 'yesterday').ended,
  ]);
  expect(inside.json).toEqual(listed);
  expect(table.stdout).toMatch(
    /^TARGET +KIND +OUTCOME +COUNT +FIRST +LAST\nrun\.test:80 +connect +blocked +3 /,
  );
  expect([other.json, wrong.code]).toEqual([[], 2]);
});

test('an account sees only its own', { skip: process.getuid!() !== 0 }, async () => {
  await run(`${CURL} http://waiting.test/`).ended;
  const { node, script, uid } = machine.dev;
  const asOther = (program: string, ...args: string[]) =>
    start(program, args, { uid: uid + 1, gid: uid + 1, cwd: '/' }).ended;
  expect((await asOther(node, script, '--root', machine.root, 'activity', '--json')).json).toEqual([]);
  const [view, folder] = [`${STATE_FOLDER}/spool/views/activity-${uid}.json`, STATE_FOLDER].map(machine.path);
  const search = ['-rlE', 'waiting.test|run.test', folder!, view!];
  expect((await asOther('grep', ...search)).stdout).toBe('');
  expect((await machine.dev.start('grep', search).ended).stdout.trim().split('\n')).toHaveLength(2);
});

test('the daemon sends while a command still runs, and after an outage; a flood is shown as cut short', async () => {
  const daemon = start(machine.dev.node, [machine.dev.script, '--root', machine.root, 'daemon']);
  const long = run(`${CURL} http://long.test/; exec sleep 600`);
  onTestFinished(async () => {
    await Promise.all([long.stop(), daemon.stop()]);
  });
  await machine.authority.activityWhere(({ counts }) =>
    counts.some(({ target }) => target === 'long.test:80'),
  );

  await machine.authority.stop();
  await run(`curl -s --noproxy '' 'http://h[1-230].test/' >/dev/null`).ended;
  await daemon.prints(/Activity waits/);
  await machine.authority.resume();
  await machine.authority.activityWhere(({ omitted }) => omitted.length > 0);
  const listed = await asDev('activity', '--json').ended;
  expect(listed.stderr).toMatch(/cut short. It leaves out at least \d+ refusals/);
  expect(listed.json[0]).toMatchObject({ target: 'run.test:80', cutShort: true });
});

test('with the spool closed, run works as before', async () => {
  chmodSync(machine.path(SPOOL), 0o500);
  const result = await run(`${machine.listed.fetch}; ${CURL} http://closed.test/; exit 7`).ended;
  expect(result).toMatchObject({ code: 7, stdout: expect.stringContaining(machine.listed.canary) });
  expect(result.stderr).toContain('Blocked closed.test:80');
  chmodSync(machine.path(SPOOL), 0o1777);
});

test('a new enrolment drops what waits, and an uninstall sends it', async () => {
  const { url, token } = machine.authority;
  await run(`${CURL} http://dropped.test/`).ended;
  expect(readdirSync(machine.path(SPOOL))).not.toEqual([]);
  expect((await machine.agent(['enroll', '--replace', '--server', url, '--token', token])).code).toBe(0);
  await run(`${CURL} http://last.test/`).ended;
  await machine.agent(['uninstall']);
  expect(
    sent()
      .map(({ target }) => target)
      .filter((target) => /^(dropped|last)\./.test(target)),
  ).toEqual(['last.test:80']);
});
