// A month's report through the command line, beside the released build's: `npx tsx bench/report.ts [DEVICES]`.
import assert from 'node:assert/strict';
import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '../test/support/postgres.js';
import { CHECKOUT, scratch, start } from '../test/support/programs.js';
import { startServer, type TestServer } from '../test/support/server.js';
import { releasedBuild } from './peers/released.js';
import { cpuMsOf } from './processes.js';
import { PERIOD, seed } from './report/fleet.js';
import { longestWaitMs } from './waits.js';

const DEVICES = Number(process.argv[2] ?? 100_000);
const [MAX_RATIO, MAX_MB, ROUNDS] = [0.5, 300, 3];

interface Side {
  build: string;
  server: TestServer;
}

interface Run {
  seconds: number;
  /** Of the command, the server and PostgreSQL together. */
  cpuSeconds: number;
  commandMb: number;
  /** The end of the report, which has its totals. */
  end: string;
}

/** From Linux's /proc. Zero once the process has ended. */
function peakMb(pid: number | undefined): number {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

function endOf(file: string): string {
  const [descriptor, tail] = [openSync(file, 'r'), Buffer.alloc(65_536)];
  const from = Math.max(0, fstatSync(descriptor).size - tail.length);
  const length = readSync(descriptor, tail, 0, tail.length, from);
  closeSync(descriptor);
  return tail.toString('utf8', 0, length);
}

/** Of the processes that this one started, living or ended. */
function childrenCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return cpuMsOf(process.pid) - (user + system) / 1000;
}

async function report({ build, server }: Side, out: string): Promise<Run> {
  const args = ['report', '--from', PERIOD.from, '--to', PERIOD.to, '--out', out];
  const [cpuBefore, started] = [childrenCpuMs(), performance.now()];
  const running = start(process.execPath, [join(build, 'bin/lockstep.js'), ...args], { env: server.env });
  let commandMb = 0;
  const sampler = setInterval(() => (commandMb = Math.max(commandMb, peakMb(running.child.pid))), 50);
  const { code, stderr } = await running.ended;
  clearInterval(sampler);
  const [seconds, cpuSeconds] = [(performance.now() - started) / 1000, (childrenCpuMs() - cpuBefore) / 1000];
  assert.equal(code, 0, stderr);
  const end = endOf(out);
  const whole = new RegExp(`"totals":\\{"devices":${DEVICES},| ${DEVICES.toLocaleString('en-US')} devices`);
  assert.match(end, whole, `${out} does not cover every device.`);
  return { seconds, cpuSeconds, commandMb, end };
}

/** The figures of a JSON report's totals that both builds give. */
function totalsOf({ end }: Run): string[] {
  const figures = /"(heldMs|lapsedMs|offMs|unobservedMs|enforcedMs|lateMs|compliantMs|lapses)":[\d.e+]+/g;
  const totals = end.slice(end.lastIndexOf('"totals":')).replace(/"verdictMs":\{[^}]*\}/, '');
  return totals.match(figures) ?? assert.fail('The report has no totals.');
}

function median(runs: Run[]): Run {
  return runs.toSorted((a, b) => a.seconds - b.seconds)[runs.length >> 1] as Run;
}

async function compare(released: Side, today: Side, out: string): Promise<void> {
  const [theirs, ours]: [Run[], Run[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    theirs.push(await report(released, out));
    ours.push(await report(today, out));
  }
  const [before, now] = [median(theirs), median(ours)];
  if (out.endsWith('.json')) assert.deepEqual(totalsOf(now), totalsOf(before));
  const ratio = now.seconds / before.seconds;
  const [commandMb, serverMb] = [
    Math.max(...ours.map((run) => run.commandMb)),
    peakMb(today.server.running.child.pid),
  ];
  const text = ({ seconds, cpuSeconds }: Run): string =>
    `${seconds.toFixed(1)} s (CPU ${cpuSeconds.toFixed(1)} s)`;
  console.log(
    `${out.split('.').at(-1)}: ${text(now)} against ${text(before)}: ${ratio.toFixed(2)} times; the command ${commandMb.toFixed(0)} MB, the server ${serverMb.toFixed(0)} MB`,
  );
  if (ratio > MAX_RATIO || Math.max(commandMb, serverMb) > MAX_MB) process.exitCode = 1;
}

const builds = [await releasedBuild(), CHECKOUT];
const [postgres, folder] = [await startPostgres(), scratch()];
const servers: TestServer[] = [];
try {
  const [released, today] = (await Promise.all(
    builds.map(async (build): Promise<Side> => {
      const databaseUrl = await postgres.createDatabase();
      const server = await startServer({ databaseUrl, build });
      servers.push(server);
      await seed(databaseUrl, DEVICES);
      return { build, server };
    }),
  )) as [Side, Side];
  console.log(
    `${DEVICES} devices, 30 days, medians of ${ROUNDS} (target: ${MAX_RATIO} times the released build, and ${MAX_MB} MB in each process)`,
  );
  for (const format of ['json', 'csv', 'html'])
    await compare(released, today, join(folder.path, `report.${format}`));
  const waitMs = await longestWaitMs(today.server.url, report(today, join(folder.path, 'report.html')));
  console.log(`the longest wait for /healthz during a report: ${waitMs.toFixed(0)} ms`);
} finally {
  for (const server of servers) await server.remove();
  await postgres.stop();
  folder.remove();
}
