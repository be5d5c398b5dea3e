// What scans cost: `status` for many users, the daemon while a client rewrites its list of projects, and the daemon's
// scan after one project has changed. For one of them: npx tsx bench/scan.ts status|rewrites|partial
import { rmSync, statSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Report } from '@lockstep/trust';
import { startAuthority, type Authority } from '../test/support/authority.js';
import { scratchDevice, STATE_FOLDER, type ScratchDevice } from '../test/support/device.js';
import { releasedBuild } from './peers/released.js';
import { cpuMsBelow, cpuMsOf } from './processes.js';
import { baseline, Workstation, writeAccounts } from './scan/workstation.js';

const USERS = 50;
const RUNS = 5;
const REWRITES = 12;
const REWRITE_MS = 5000;
/** How often the daemon scans everything, whatever happens. */
const TIMED_SCAN_MS = 300_000;

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1] ?? NaN;

function print(line: string, isMet = true): void {
  console.log(line);
  if (!isMet) process.exitCode = 1;
}

interface Enrolled {
  authority: Authority;
  device: ScratchDevice;
  /** The first user's. */
  workstation: Workstation;
  stop: () => Promise<void>;
}

interface Machine extends Enrolled {
  /** The daemon's. */
  pid: number;
  rest: () => Promise<void>;
  timeUntil: (change: () => void, shows: (report: Report) => boolean) => Promise<number>;
}

async function enrolled(users: number, projectsEach: number, build?: string): Promise<Enrolled> {
  const [authority, device] = [await startAuthority(), scratchDevice('laptop-1', build)];
  const names = Array.from({ length: users }, (_, index) => `user${index}`);
  writeAccounts(device, names);
  const [workstation] = names.map((name) => new Workstation(device, name, projectsEach)) as [Workstation];
  // The release knows nothing of confinement, and would refuse a policy that asks for it.
  await authority.publishContent(baseline(users === 1 ? 'extensions: { confine: false }\n' : ''));
  await device.enroll(authority);
  return { authority, device, workstation, stop: () => authority.stop().then(device.remove) };
}

async function withDaemon(users: number, projectsEach: number, build?: string): Promise<Machine> {
  const machine = await enrolled(users, projectsEach, build);
  const daemon = machine.device.startAgent(['daemon']);
  const pid = daemon.child.pid ?? 0;
  /** Until it has no child, and has done nothing for longer than it waits between its steps. */
  async function rest(quietMs = 1500): Promise<void> {
    for (let before = -1; before !== cpuMsOf(pid) || cpuMsBelow(pid) > 0; await delay(quietMs))
      before = cpuMsOf(pid);
  }
  /** From a change until the server has a report of it. */
  async function timeUntil(change: () => void, shows: (report: Report) => boolean): Promise<number> {
    if (machine.authority.reports.some(shows)) throw new Error('It was reported before it happened.');
    change();
    const started = performance.now();
    await machine.authority.reportWhere(shows);
    return performance.now() - started;
  }
  await machine.authority.reportWhere(({ survey }) => survey?.projects === users * projectsEach);
  await rest(6000);
  return { ...machine, pid, rest, timeUntil, stop: () => daemon.stop().then(machine.stop) };
}

async function statusSeconds(projectsEach: number): Promise<number> {
  const { device, stop } = await enrolled(USERS, projectsEach);
  try {
    const times: number[] = [];
    for (let run = 0; run < RUNS; run++) {
      const started = performance.now();
      const result = await device.agent(['status', '--json']);
      times.push((performance.now() - started) / 1000);
      const { projects, verdict } = result.json as { projects: number; verdict: string };
      if (projects !== USERS * projectsEach || verdict !== 'compliant')
        throw new Error(`Scanned ${projects} projects: ${verdict}.`);
    }
    return median(times);
  } finally {
    await stop();
  }
}

async function status(): Promise<void> {
  const [small, large] = [await statusSeconds(20), await statusSeconds(200)];
  print(`status, ${USERS} users, 20 projects each:  ${small.toFixed(2)} s (target: under 2)`, small < 2);
  print(
    `status, ${USERS} users, 200 projects each: ${large.toFixed(2)} s, ${(large / small).toFixed(1)} times (target: 12 at most)`,
    large <= 12 * small,
  );
}

/** Of a scan that can reuse nothing, as the timed one cannot. */
async function fullScanMs({ device, pid, rest }: Machine): Promise<number> {
  await rest();
  const before = cpuMsOf(pid);
  rmSync(device.path(`${STATE_FOLDER}/private/scans`), { recursive: true });
  device.write('/etc/passwd', device.read('/etc/passwd'));
  await rest();
  return cpuMsOf(pid) - before;
}

async function rewrites(): Promise<void> {
  const released = await releasedBuild();
  const both = await Promise.all([withDaemon(1, 2000), withDaemon(1, 2000, released)]);
  const [today] = both;
  try {
    const [before, started] = [both.map(({ pid }) => cpuMsOf(pid)), performance.now()];
    for (let turn = 0; turn < REWRITES; turn++) {
      for (const { workstation } of both) {
        workstation.rewrite();
        await delay(REWRITE_MS / both.length);
      }
    }
    const elapsed = performance.now() - started;
    const [ours = NaN, theirs = NaN] = both.map(
      ({ pid }, at) => (100 * (cpuMsOf(pid) - (before[at] ?? NaN))) / elapsed,
    );

    const { workstation, device, timeUntil } = today;
    const entry = workstation.projects['/home/user0/src/project1999'] ?? {};
    const times = {
      'a new project': await timeUntil(
        () => (workstation.addProject(), workstation.rewrite()),
        ({ survey }) => survey?.projects === 2001,
      ),
      'an MCP server': await delay(REWRITE_MS).then(() =>
        timeUntil(
          () => ((entry.mcpServers = { tracker: { command: 'tracker-mcp' } }), workstation.rewrite()),
          ({ survey }) => survey?.extensions?.some(({ name }) => name === 'tracker') === true,
        ),
      ),
    };
    const timed = (100 * (await fullScanMs(today))) / TIMED_SCAN_MS;
    const megabytes = statSync(device.path('/home/user0/.claude.json')).size / 1e6;
    print(`~/.claude.json with 2,000 projects (${megabytes.toFixed(1)} MB), rewritten every 5 s:`);
    print(`  the released daemon and its children: ${theirs.toFixed(1)}% of a core`);
    print(
      `  today's: ${ours.toFixed(2)}%, and ${(ours + timed).toFixed(2)}% with the scan every five minutes (target: 1)`,
      ours + timed <= 1,
    );
    for (const [what, ms] of Object.entries(times))
      print(`  ${what} is on the server after ${(ms / 1000).toFixed(2)} s (target: 2)`, ms <= 2000);
  } finally {
    await Promise.all(both.map(({ stop }) => stop()));
  }
}

async function partial(): Promise<void> {
  for (const [users, projectsEach] of [
    [USERS, 20],
    [USERS, 200],
    [1, 2000],
  ] as const) {
    const machine = await withDaemon(users, projectsEach);
    const { device, pid, rest, timeUntil, stop } = machine;
    try {
      const [costs, times]: [number[], number[]] = [[], []];
      for (let run = 0; run < 3; run++) {
        const before = cpuMsOf(pid);
        const settings = { sandbox: { network: { allowedDomains: ['own.test'] } }, env: { BASH_ENV: 'x' } };
        const file = `/home/user0/src/project${run}/.claude/settings.json`;
        const shows = ({ findings }: Report): boolean =>
          findings.some((each) => each.key === 'env.BASH_ENV' && JSON.stringify(each).includes(file));
        times.push(await timeUntil(() => device.write(file, settings), shows));
        await rest();
        costs.push(cpuMsOf(pid) - before);
      }
      print(
        `One project changes, of ${projectsEach} for each of ${users} users: ${median(costs)} ms of processor time ` +
          `against a full scan's ${await fullScanMs(machine)}; on the server after ${(median(times) / 1000).toFixed(2)} s (target: 2)`,
        median(times) <= 2000,
      );
    } finally {
      await stop();
    }
  }
}

for (const part of [status, rewrites, partial])
  if ((process.argv[2] ?? part.name) === part.name) await part();
