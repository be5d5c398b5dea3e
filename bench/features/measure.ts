// Runs one case through each of its interfaces, and checks what it shows.
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { lockstep, type Result } from '../../test/support/programs.js';
import { MASTER_KEY } from '../../test/support/server.js';
import { cpuMsOf } from '../processes.js';
import type { Case, Step } from './cases.js';
import { HOME, PROJECT } from './machine.js';
import type { Site } from './site.js';

export const INTERFACES = ['cli', 'api', 'page', 'agent'] as const;
export type Interface = (typeof INTERFACES)[number];
/** In milliseconds. */
export type Times = Partial<Record<Interface, number>>;
export type Clock = 'wall' | 'cpu';

/** A step that only reads is run again if it was quicker than this, since the first call also warms the server. */
const REPEAT_UNDER_MS = 600;
const PAGE_TIMEOUT_MS = 30_000;

/** The API's time is that of the case's own call, or else of the calls that its command or page made. */
export async function measure(site: Site, each: Case, clock: Clock): Promise<Times> {
  const times: Times = {};
  for (const through of ['api', 'cli', 'page', 'agent'] as const) {
    const step = each[through];
    if (!step) continue;
    const once = (): Promise<Timed> => timed(site, clock, () => RUNNERS[through](site, step, each));
    const runs = [await once()];
    if (!each.changes && (runs[0]?.whole ?? 0) < REPEAT_UNDER_MS) runs.push(await once());
    const server = Math.min(...runs.map((run) => run.server ?? Infinity));
    if (server < Infinity) times.api ??= server;
    if (through !== 'api') times[through] = Math.min(...runs.map(({ whole }) => whole));
  }
  return times;
}

interface Timed {
  whole: number;
  /** Null if the server was not called. */
  server: number | null;
}

async function timed(
  { server, postgres, recorder }: Site,
  clock: Clock,
  work: () => Promise<void>,
): Promise<Timed> {
  const read = (): [number, number] =>
    clock === 'wall'
      ? [performance.now(), recorder.busyMs]
      : [cpuMsOf(process.pid) - ownCpuMs(), cpuMsOf(server.running.child.pid ?? 0) + cpuMsOf(postgres.pid)];
  const [before, busyMs] = [read(), recorder.busyMs];
  await work();
  const after = read();
  return { whole: after[0] - before[0], server: recorder.busyMs > busyMs ? after[1] - before[1] : null };
}

function ownCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

const RUNNERS: Record<Interface, (site: Site, step: Step, each: Case) => Promise<void>> = {
  async cli(site, [line, shows], { as = 'admin', env, exits }) {
    const settings = {
      HOME: site.folder,
      LOCKSTEP_URL: site.recorder.url,
      LOCKSTEP_TOKEN: site.names[as],
      LOCKSTEP_MASTER_KEY: MASTER_KEY,
      ...Object.fromEntries(Object.entries(env ?? {}).map(([name, value]) => [name, fill(site, value)])),
    };
    check(line, await lockstep(wordsOf(site, line), { cwd: site.folder, env: settings }), shows, exits);
  },

  async agent(site, [line, shows], { exits }) {
    const { machine } = site;
    const options = { cwd: machine.path(PROJECT), env: { HOME: machine.path(HOME) } };
    check(line, await machine.agent(wordsOf(site, line), options), shows, exits);
  },

  async api(site, [line, shows]) {
    const [, method, path = '', body] = /^(\w+) (\S+)(?: (.*))?$/s.exec(fill(site, line)) ?? [];
    const headers = {
      authorization: `Bearer ${site.names.admin}`,
      ...(body && { 'content-type': 'application/json' }),
    };
    const reply = await fetch(site.recorder.url + path, { method, headers, body });
    check(line, { code: reply.ok ? 0 : reply.status, stdout: await reply.text(), stderr: '' }, shows);
  },

  /** A whole load of the address, until it shows the text, nothing is loading and no call is open. */
  async page(site, [path, shows]) {
    const { page, recorder } = site;
    const shown = `!document.querySelector('[aria-label=Loading]') && ${shows}.test(document.querySelector('main')?.textContent)`;
    await page.goto(fill(site, path), { waitUntil: 'commit' });
    // Not `waitForFunction`, which the console's content security policy refuses.
    for (const deadline = performance.now() + PAGE_TIMEOUT_MS; ; await delay(20)) {
      if (recorder.open === 0 && (await page.evaluate(shown)) && recorder.open === 0) break;
      if (performance.now() > deadline)
        throw new Error(`${path} does not show ${shows}:\n${(await page.innerText('body')).slice(0, 1000)}`);
    }
    await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))');
  },
};

function check(
  line: string,
  { code, stdout, stderr }: Pick<Result, 'code' | 'stdout' | 'stderr'>,
  shows: RegExp,
  exits = 0,
): void {
  if (code === exits && shows.test(stdout + stderr)) return;
  throw new Error(
    `"${line}" should end with ${exits} and show ${shows}, but gave ${code}:\n${(stderr + stdout).slice(0, 1000)}`,
  );
}

function wordsOf(site: Site, line: string): string[] {
  return line.split(' ').map((word) => fill(site, word));
}

/** `{name}` is one of the site's names, and `{./file}` a path in its folder. */
function fill({ names, folder }: Site, text: string): string {
  return text.replace(/\{([\w./-]+)\}/g, (_, name: string) => {
    const value = name.startsWith('./') ? join(folder, name) : names[name];
    if (value === undefined) throw new Error(`The organisation has no ${name}.`);
    return value;
  });
}
