import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { draftOf, readJson } from '@lockstep/disk';
import { answer } from '@lockstep/terminal';
import type { Command } from 'commander';
import { LAYOUT } from '../machine/layout.js';
import { Root } from '../machine/root.js';
import { sendFarewell } from '../report/farewell.js';
import { sendReports } from '../report/send.js';
import { STATE } from '../state/files.js';
import { identitySchema } from '../state/identity.js';
import { readLedger } from '../state/ledger.js';
import { withStateLock } from '../state/lock.js';

const BRIEFLY = { timeoutMs: 3000 };

export function addUninstallCommand(program: Command): void {
  program
    .command('uninstall')
    .description("remove the policy and the agent's state; other tools' files stay")
    .action(async (_: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('uninstall');
      const stored = readJson(root.host(STATE.identity), identitySchema);
      const identity = stored.state === 'read' ? stored.value : null;
      if (identity) await succeeds(sendReports(root, BRIEFLY));
      // The counter is read as the files go, so that no report of the daemon's can follow the last one.
      const remove = (): [number, string[]] => [
        readLedger(root).lastReport?.counter ?? 0,
        removeFiles(root, identity?.createdFolders ?? []),
      ];
      const [counter, removed] = existsSync(root.host(LAYOUT.privateFolder))
        ? await withStateLock(root, remove)
        : remove();
      const serverTold =
        identity !== null && (await succeeds(sendFarewell(root, identity, counter, BRIEFLY)));
      answer(command, { removed, serverTold }, () => {
        if (removed.length === 0) return 'Lockstep has nothing installed here.';
        const silence =
          identity && !serverTold ? ['The server could not be told; it will see this device go silent.'] : [];
        return [...removed.map((path) => `Removed ${path}`), ...silence].join('\n');
      });
    });
}

/** An uninstall does not depend on the server. */
function succeeds(call: Promise<void>): Promise<boolean> {
  return call.then(
    () => true,
    () => false,
  );
}

function removeFiles(root: Root, createdFolders: readonly string[]): string[] {
  const removed = [LAYOUT.managedFile, LAYOUT.stateFolder].filter((path) => existsSync(root.entry(path)));
  // The identity first, so that a running daemon stops instead of restoring the file.
  for (const path of [STATE.device, STATE.identity, LAYOUT.managedFile, draftOf(LAYOUT.managedFile)]) {
    rmSync(root.entry(path), { recursive: true, force: true });
  }
  removeTree(root.entry(LAYOUT.stateFolder));
  for (const folder of [LAYOUT.dropInFolder, LAYOUT.managedFolder]) {
    const path = root.entry(folder);
    if (createdFolders.includes(folder) && existsSync(path) && readdirSync(path).length === 0)
      rmdirSync(path);
  }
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
