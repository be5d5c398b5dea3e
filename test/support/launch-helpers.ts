// Finds the helpers that an account's launches have started, by their links.
import { readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

export interface LaunchHelper {
  pid: number;
  link: string;
}

/** A helper ends when its link goes. One that found its agent removed as it started has left the link behind. */
export function dismissHelpers(uid: number): void {
  for (const name of linksOf(uid)) rmSync(`/tmp/${name}`, { force: true });
}

export function linksOf(uid: number): string[] {
  return readdirSync('/tmp').filter((name) => name.startsWith(`lockstep-helper-${uid}-`));
}

/** Those that are ready, and serve this `--root`. */
export function helpersOf(uid: number, root: string): LaunchHelper[] {
  return linksOf(uid).flatMap((name) => {
    try {
      const [link, pid] = [`/tmp/${name}`, Number(readlinkSync(`/tmp/${name}`))];
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(`\0${root}\0launch\0--\0helper\0`)
        ? [{ pid, link }]
        : [];
    } catch {
      return [];
    }
  });
}

export function isRunning(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Waits for the helper that a launch has just started. */
export function readyHelper(uid: number, root: string): Promise<LaunchHelper> {
  return until('a helper is ready', () => helpersOf(uid, root)[0]);
}

/** Ends it as a shutdown would, so that the next launch is a first one. */
export async function endHelper({ pid }: LaunchHelper): Promise<void> {
  process.kill(pid, 'SIGTERM');
  await until('the helper has ended', () => !isRunning(pid));
}

/** Nothing announces what a process that is not a child does. */
export async function until<T>(what: string, look: () => T | false | undefined): Promise<T> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await delay(10)) {
    const found = look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting until ${what}.`);
}
