// The helper: a process of the user's that has the code of a launch's steps loaded, and does one step at a time.
// It holds nothing of a running command, not even its proxy, so it can end at any moment.
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { buildSandbox, makeScratch } from '@lockstep/runtime';
import { usageError } from '@lockstep/terminal';
import type { Root } from '../../host/root.js';
import { STATE } from '../../state/files.js';
import { findCaller } from '../run/caller.js';
import { planJob, verifiedPolicy } from '../run/plan.js';
import { doStep, type InputOf, type Step } from './steps.js';
import { addressFor, installation, WAKE_SIGNAL, type Reply, type Request } from './address.js';

const IDLE_MS = 5 * 60_000;
const TICK_MS = 500;
/** A launch that has waited this long behind others is quicker by itself. */
const QUEUE_MS = 500;
/** Exceptions end by the launch's clock, so it must be the helper's too. */
const CLOCKS_APART_MS = 5000;
const O_CLOEXEC = 0o200_0000;

interface Call {
  pid: number;
  /** The launch's file, open for appending. */
  file: number;
  sinceMs: number;
}

/**
 * Serves until it is idle, another helper has its link, or the agent is upgraded or uninstalled.
 *
 * @param installed The `installation` that started it.
 */
export async function serve(root: Root, installed: string): Promise<number> {
  const address = addressFor(root.flag);
  if (!address || !readlinkSync('/proc/self/fd/0').startsWith('pipe:'))
    throw usageError('The helper is started by "run" and by the launcher.');
  const { link } = address;
  closeInherited();
  // Without a listener, this signal opens Node's debugger.
  process.on('SIGUSR1', () => undefined).on('SIGTERM', () => process.exit());
  const isNamed = (): boolean => holds(() => readlinkSync(link) === String(process.pid));
  const isCurrent = (): boolean =>
    holds(() => installation() === installed && existsSync(root.host(STATE.device)));
  process.on('exit', () => isNamed() && rmSync(link, { force: true }));

  const waiting: Call[] = [];
  let current = undefined as Call | undefined;
  let usedMs = performance.now();
  async function work(): Promise<void> {
    while ((current = waiting.shift())) {
      if (!isCurrent()) process.exit();
      reply(current, await outputFor(current));
      process.chdir('/');
      usedMs = performance.now();
    }
  }
  const fd = openSync('/proc/self/fd/0', constants.O_RDWR | constants.O_NONBLOCK);
  createInterface(new Socket({ fd, writable: false })).on('line', (line) => {
    const call = callOf(line);
    if (call) waiting.push(call);
    if (!current) void work();
  });

  // A launch that meets the same failure says so itself.
  await rehearse(root).catch(() => undefined);
  rmSync(link, { force: true });
  symlinkSync(String(process.pid), link);
  while (isNamed() && isCurrent() && (current || performance.now() - usedMs < IDLE_MS)) {
    if (current) append(current, ' ');
    while (waiting[0] && performance.now() - waiting[0].sinceMs > QUEUE_MS)
      reply(waiting.shift() as Call, {});
    await delay(TICK_MS);
  }
  return 0;
}

/** Builds a sandbox that is never started, since code is several times slower the first time that it runs. */
async function rehearse(root: Root): Promise<void> {
  const held = await verifiedPolicy(root);
  const scratch = makeScratch();
  const clearUp = (): void => rmSync(scratch.folder, { recursive: true, force: true });
  process.once('exit', clearUp);
  try {
    const folder = scratch.temporary;
    process.chdir(folder);
    // As for an extension, whose plan makes no folders.
    const extension = { client: process.pid, folder, writable: [], presence: folder, programPath: '' };
    const job = { caller: findCaller(root), command: ['true'], env: {}, unsandboxed: null, extension };
    const launch = { root: root.flag, env: {}, program: __dirname };
    const { sandbox: plan } = planJob(launch, held, held.trust.grant.revision.content, job, []);
    if (plan.outcome === 'planned') await buildSandbox({ ...job, plan, scratch, proxy: folder });
  } finally {
    process.chdir('/');
    process.off('exit', clearUp);
    clearUp();
  }
}

/** Null if the launch has gone. Its pid and descriptor may be another's by now, so the file must be the one it named. */
function callOf(line: string): Call | null {
  const [pid = 0, descriptor, inode] = line.split(' ').map(Number);
  const { O_RDWR, O_APPEND, O_NONBLOCK, O_NOCTTY } = constants;
  try {
    const file = openSync(`/proc/${pid}/fd/${descriptor}`, O_RDWR | O_APPEND | O_NONBLOCK | O_NOCTTY);
    const stats = fstatSync(file);
    if (stats.isFile() && stats.nlink === 0 && stats.ino === inode)
      return { pid, file, sinceMs: performance.now() };
    closeSync(file);
  } catch {
    // It has ended.
  }
  return null;
}

/** A step that fails is declined. The launch then meets the same failure itself, and reports it. */
async function outputFor({ pid, file }: Call): Promise<Reply> {
  try {
    const { step, input, atMs } = JSON.parse(readFileSync(file, 'utf8')) as Request;
    if (Math.abs(Date.now() - atMs) > CLOCKS_APART_MS) return {};
    process.chdir(`/proc/${pid}/cwd`);
    return { output: await doStep(step as Step, input as InputOf<Step>) };
  } catch {
    return {};
  }
}

function reply(call: Call, answer: Reply): void {
  append(call, `${JSON.stringify(answer)}\n`);
  closeSync(call.file);
  holds(() => process.kill(call.pid, WAKE_SIGNAL));
}

function append({ file }: Call, text: string): void {
  try {
    writeFileSync(file, text);
  } catch {
    // There is no room. The launch stops waiting.
  }
}

/** A descriptor that the first launch inherited may be a lock or a pipe that someone waits for. Node's own close on exec. */
function closeInherited(): void {
  for (const name of readdirSync('/proc/self/fd').filter((each) => Number(each) > 2)) {
    const isInherited = holds(() => {
      const [, flags = ''] = /^flags:\s(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${name}`, 'utf8')) ?? [];
      return (Number.parseInt(flags, 8) & O_CLOEXEC) === 0;
    });
    if (isInherited) closeSync(Number(name));
  }
}

/** False if it throws. */
function holds(check: () => boolean): boolean {
  try {
    return check();
  } catch {
    return false;
  }
}
