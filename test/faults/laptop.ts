// The real agent, with a clock of its own, on a small tmpfs in a private mount namespace.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT, scratch, start, SYSTEM_PATH } from '../support/programs.js';
import { movableClock } from '../support/clock.js';

const MOUNT = `mount -t tmpfs -o size=8m,mode=755 disk "$1" && mkdir "$1/etc" &&
  echo laptop-1 >"$1/etc/hostname" && echo mounted && exec cat`;

export type Laptop = Awaited<ReturnType<typeof bootLaptop>>;

export async function bootLaptop(server: string, token: string) {
  const folder = scratch();
  const [root, clock] = [join(folder.path, 'disk'), movableClock(join(folder.path, 'clock.json'))];
  mkdirSync(root);
  const isRoot = process.getuid!() === 0;
  const unshare = [...(isRoot ? [] : ['--map-root-user']), '--mount', '--propagation', 'private'];
  const holder = spawn('unshare', [...unshare, 'sh', '-c', MOUNT, 'sh', root], {
    env: { PATH: SYSTEM_PATH },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const unmounted = once(holder, 'close');
  if (!(await Promise.race([once(holder.stdout, 'data'), unmounted.then(() => null)])))
    throw new Error('The private mount namespace did not start.');

  const enter = [
    `--target=${holder.pid}`,
    '--mount',
    ...(isRoot ? [] : ['--user', '--preserve-credentials']),
  ];
  const startAgent = (...args: string[]) =>
    start('nsenter', [...enter, process.execPath, AGENT, '--root', root, ...args], { env: clock.env });
  const agent = async (...args: string[]) => (await startAgent(...args, '--json').ended).json;
  const path = (inside: string) => join(`/proc/${holder.pid}/root`, root, inside);
  const enrolled = await agent('enroll', '--server', server, '--token', token);
  if (enrolled.error) throw new Error(`Enrolment failed: ${enrolled.error.message}`);

  const laptop = {
    id: enrolled.device as string,
    clock,
    /** Where this process reaches a path inside the device. */
    path,
    agent,
    startAgent,
    daemon: startAgent('daemon'),
    /** Resolves once the daemon logs a match after this call. */
    logs: (pattern: RegExp) =>
      laptop.daemon.prints(new RegExp(`^[^]{${laptop.daemon.output().length}}[^]*${pattern.source}`)),
    fillDisk() {
      try {
        for (;;) appendFileSync(path('/filler'), Buffer.alloc(65_536));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
      }
    },
    freeDisk: () => rmSync(path('/filler'), { force: true }),
    async remove() {
      laptop.daemon.child.kill('SIGCONT');
      await laptop.daemon.stop();
      holder.stdin.end();
      await unmounted;
      folder.remove();
    },
  };
  return laptop;
}
