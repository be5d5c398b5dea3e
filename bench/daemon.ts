// The idle daemon's resident memory against an empty Node process's, with every feature in use: at its start, after a
// client has kept it busy, and after many updates. For fewer updates: npx tsx bench/daemon.ts UPDATES
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { PolicyContent } from '@lockstep/model';
import { flushActivity, recordActivity, recordSession } from '../apps/agent/src/activity/record.js';
import { Root } from '../apps/agent/src/host/root.js';
import { addSession } from '../apps/agent/src/state/client-sessions.js';
import { startAuthority } from '../test/support/authority.js';
import { MANAGED_FILE, scratchDevice } from '../test/support/device.js';
import { start } from '../test/support/programs.js';
import { residentBytesOf } from './processes.js';
import { baseline, Workstation, writeAccounts } from './scan/workstation.js';

const UPDATES = Number(process.argv[2] ?? 300);
const TARGET = 1.37;
/** What the second run of updates may add to the first, by which time the code is compiled. */
const FLAT = 1.05;
/** V8 hands memory back only once a process has been quiet for a while. */
const REST_MS = 30_000;

/** Of a process and every descendant. */
function residentMb(pid: number): number {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return children.reduce((sum, child) => sum + residentMb(Number(child)), residentBytesOf(pid) / 2 ** 20);
}

type Step = 'work' | 'churn' | 'update';
type Machine = { projects: number; pid: number } & Record<Step | 'stop', () => Promise<void>>;

async function startMachine(projects: number): Promise<Machine> {
  const [authority, device] = [await startAuthority(), scratchDevice()];
  writeAccounts(device, ['dev']);
  const workstation = new Workstation(device, 'dev', projects);
  device.write('/home/dev/.codex/config.toml', 'model = "a-model"\n');
  const hosts = Array.from({ length: 200 }, (_, index) => `host${index}.round-0.test`);
  const content = JSON.stringify(baseline('targets: [claude-code, codex]\n', hosts));
  const contentOf = (round: number): PolicyContent =>
    JSON.parse(content.replaceAll('round-0', `round-${round}`)) as PolicyContent;
  let policy = await authority.publishContent(contentOf(0));
  await device.enroll(authority);
  const daemon = device.startAgent(['daemon']);

  /** A session that is refused a host, and an exception for that host. */
  async function work(): Promise<void> {
    const [root, host] = [Root.open(device.root), `wanted${policy.revision}.test`];
    const [at, project] = [new Date().toISOString(), device.path('/home/dev/src/project1')];
    await daemon.prints(/is installed/);
    addSession(device.path('/home/dev'), { at, project });
    recordSession(root, { client: 'claude-code', version: '2.1.358', policy });
    recordActivity(root, [{ kind: 'connect', host, port: 443, outcome: 'blocked' }]);
    flushActivity();
    await authority.activityWhere((batch) => JSON.stringify(batch).includes(host));
    const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
    const exceptions = [{ id: host, kind: 'domain' as const, value: host, expiresAt }];
    authority.script({ offer: await authority.offer({ exceptions }) });
    await daemon.prints(new RegExp(`${host} holds until`));
    authority.script(undefined);
    await authority.reportWhere(
      (report) => report.madeAt > at && report.runtimes?.codex?.file.state === 'installed',
    );
    if (!device.read(MANAGED_FILE).includes('CLAUDE_CODE_SHELL_PREFIX'))
      throw new Error('No launcher is installed.');
  }

  async function churn(): Promise<void> {
    for (let turn = 1; turn <= 30; turn++) {
      if (turn % 10 === 0) workstation.addProject();
      workstation.rewrite();
      await delay(500);
    }
    await authority.reportWhere(({ survey }) => survey?.projects === projects + 3);
  }

  async function update(): Promise<void> {
    for (let count = 0; count < UPDATES; count++) {
      policy = await authority.publishContent(contentOf(policy.revision));
      await daemon.prints(new RegExp(`revision ${policy.revision}\\b.* is installed`));
    }
    await work();
  }

  async function stop(): Promise<void> {
    await Promise.all([daemon.stop(), authority.stop()]);
    device.remove();
  }
  return { projects, pid: daemon.child.pid ?? 0, work, churn, update, stop };
}

const machines = [await startMachine(20), await startMachine(2000)];
const empty = start(process.execPath, ['-e', 'setInterval(() => {}, 1e6)']);

async function idleAfter(step: Step, when: string): Promise<number[]> {
  await Promise.all(machines.map((machine) => machine[step]()));
  await delay(REST_MS);
  const floor = residentMb(empty.child.pid ?? 0);
  return machines.map(({ projects, pid }) => {
    const ours = residentMb(pid);
    console.log(
      `${when}, ${projects} projects: ${ours.toFixed(1)} MB against ${floor.toFixed(1)} MB, ${(ours / floor).toFixed(2)} times (target: ${TARGET})`,
    );
    if (!(ours / floor <= TARGET)) process.exitCode = 1;
    return ours;
  });
}

try {
  await idleAfter('work', 'Idle');
  await idleAfter('churn', 'After 30 rewrites of ~/.claude.json');
  const first = await idleAfter('update', `After ${UPDATES} updates`);
  const second = await idleAfter('update', `After ${2 * UPDATES} updates`);
  const growth = Math.max(...second.map((mb, index) => mb / (first[index] ?? NaN)));
  console.log(`The second ${UPDATES} against the first: ${growth.toFixed(2)} times (target: ${FLAT})`);
  if (!(growth <= FLAT)) process.exitCode = 1;
} finally {
  await Promise.all([empty.stop(), ...machines.map((machine) => machine.stop())]);
}
