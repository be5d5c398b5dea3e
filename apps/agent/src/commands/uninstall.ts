// `uninstall`: ends the daemon, removes what the agent wrote, and tells the server if it can.
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { answer } from '@lockstep/terminal';
import type { Command } from 'commander';
import { LAYOUT } from '../host/layout.js';
import { Root } from '../host/root.js';
import { sendReports } from '../report/send.js';
import { reportUninstall } from '../report/uninstall.js';
import { daemonStateOf } from '../state/daemon-status.js';
import { STATE } from '../state/files.js';
import { identityIfIntact } from '../state/identity.js';
import { readLedger } from '../state/ledger.js';
import { withStateLock } from '../state/lock.js';
import { activityWaits } from '../state/spool/folders.js';
import { claudeCode } from '../targets/claude-code/target.js';
import { ALL_OPTIONAL_TARGETS } from '../targets/registry.js';
import type { DeviceTarget } from '../targets/target.js';

const SHORT_TIMEOUT = { timeoutMs: 3000 };
/** A daemon that hangs must not stop an uninstall. */
const DAEMON_WAIT = { stepMs: 20, quietMs: 1000, mostMs: 10_000 };

export function addUninstallCommand(program: Command): void {
  program
    .command('uninstall')
    .description("remove the policy and the agent's state; other tools' files stay")
    .action(async (_: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('uninstall');
      const identity = identityIfIntact(root);
      if (identity) await succeeds(sendReports(root, SHORT_TIMEOUT));
      if (identity && activityWaits(root))
        await succeeds((await import('../activity/send.js')).takeAndSend(root, SHORT_TIMEOUT));
      // The server already expects no more of such a device.
      const { revoked, retired } = readLedger(root);
      const counter = await exclusively(root, () => endIdentity(root));
      await daemonEnded(root);
      const hadLauncher = existsSync(root.entry(LAYOUT.launcherFolder));
      const removed = await exclusively(root, () => removeFiles(root, identity?.createdFolders ?? []));
      const serverTold =
        identity !== null && (await succeeds(reportUninstall(root, identity, counter, SHORT_TIMEOUT)));
      const found = (await import('./enroll/sources.js')).findSettings(root);
      const settingsLeftIn = found.state === 'absent' ? null : found.source;
      answer(command, { removed, serverTold, settingsLeftIn }, () => {
        if (removed.length === 0) return 'Lockstep has nothing installed here.';
        const silence =
          identity && !serverTold && !revoked && !retired
            ? ['The server could not be told; it will see this device go silent.']
            : [];
        const again = settingsLeftIn
          ? [
              `${settingsLeftIn} stays. While it does, a daemon that starts enrols this machine as a new device.`,
            ]
          : [];
        const restart = hadLauncher
          ? ['Restart Claude Code where it is running: it still calls the launcher.']
          : [];
        return [...removed.map((path) => `Removed ${path}`), ...restart, ...silence, ...again].join('\n');
      });
    });
}

/** Turns a failure into false, since an uninstall must not depend on the server. */
function succeeds(call: Promise<void>): Promise<boolean> {
  return call.then(
    () => true,
    () => false,
  );
}

async function exclusively<T>(root: Root, work: () => T): Promise<T> {
  return existsSync(root.host(LAYOUT.privateFolder)) ? withStateLock(root, work) : work();
}

/** Ends a daemon, whether it follows a server or waits to enrol. Returns the last report's counter. */
function endIdentity(root: Root): number {
  removeEach(root, [STATE.device, STATE.identity, STATE.daemonLock]);
  return readLedger(root).lastReport?.counter ?? 0;
}

/** Until it ends, a daemon makes files in the state folder, which then cannot be removed. */
async function daemonEnded(root: Root): Promise<void> {
  for (let waitedMs = 0; waitedMs < DAEMON_WAIT.mostMs; waitedMs += DAEMON_WAIT.stepMs) {
    if ((await daemonStateOf(root)) !== 'running') return;
    if (waitedMs === DAEMON_WAIT.quietMs) process.stderr.write('Waiting for the daemon to end.\n');
    await delay(DAEMON_WAIT.stepMs);
  }
}

function removeEach(root: Root, paths: readonly string[]): void {
  for (const path of paths) rmSync(root.entry(path), { recursive: true, force: true });
}

function removeFiles(root: Root, createdFolders: readonly string[]): string[] {
  const owned = { written: readLedger(root).written, createdFolders };
  const remove = (target: DeviceTarget): string[] => (target.remove(root, owned) ? [target.file] : []);
  const state = existsSync(root.entry(LAYOUT.stateFolder)) ? [LAYOUT.stateFolder] : [];
  const removed = [...remove(claudeCode), ...state, ...ALL_OPTIONAL_TARGETS.flatMap(remove)];
  removeTree(root.entry(LAYOUT.stateFolder));
  return removed;
}

/**
 * Users can make folders in the spool. Node walks a tree by path, so one swapped for a link meanwhile would lead
 * it elsewhere; the system's `rm` walks by descriptor.
 */
function removeTree(path: string): void {
  if (process.platform === 'win32') rmSync(path, { recursive: true, force: true });
  else execFileSync('rm', ['-rf', '--', path], { env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' } });
}
