import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { draftOf, readJson } from '@lockstep/disk';
import { mapLocks } from '@lockstep/settings';
import { answer } from '@lockstep/terminal';
import type { Command } from 'commander';
import { LAYOUT } from '../machine/layout.js';
import { Root } from '../machine/root.js';
import { sendReports } from '../report/send.js';
import { writeReport } from '../report/write.js';
import { STATE } from '../state/files.js';
import { identitySchema, type Identity } from '../state/identity.js';
import { readLedger } from '../state/ledger.js';
import { withStateLock } from '../state/lock.js';
import type { Assessment } from '../status/assess.js';

const FAREWELL_TIMEOUT_MS = 3000;

export function addUninstallCommand(program: Command): void {
  program
    .command('uninstall')
    .description("remove the policy and the agent's state; other tools' files stay")
    .action(async (_: unknown, command: Command) => {
      const root = Root.of(command);
      root.requireRoot('uninstall');
      const stored = readJson(root.host(STATE.identity), identitySchema);
      const identity = stored.state === 'read' ? stored.value : null;
      const serverTold = identity !== null && (await sayFarewell(root, identity));
      const remove = (): string[] => removeFiles(root, identity?.createdFolders ?? []);
      const removed = existsSync(root.host(LAYOUT.privateFolder))
        ? await withStateLock(root, remove)
        : remove();
      answer(command, { removed, serverTold }, () => {
        if (removed.length === 0) return 'Lockstep has nothing installed here.';
        const silence =
          identity && !serverTold ? ['The server could not be told; it will see this device go silent.'] : [];
        return [...removed.map((path) => `Removed ${path}`), ...silence].join('\n');
      });
    });
}

/** Without this last report, the server would vouch for the device until its silence was noticed. */
async function sayFarewell(root: Root, identity: Identity): Promise<boolean> {
  const nothing: Assessment = {
    scannedAt: new Date().toISOString(),
    installedHash: null,
    locks: mapLocks(() => ({
      state: 'unknown',
      basis: null,
      reason: 'Lockstep was uninstalled from this device.',
    })),
    findings: [],
    survey: null,
    others: {},
  };
  try {
    await writeReport(root, { identity, trust: null, ledger: readLedger(root) }, nothing, { always: true });
    await sendReports(root, { timeoutMs: FAREWELL_TIMEOUT_MS });
    return true;
  } catch {
    return false;
  }
}

function removeFiles(root: Root, createdFolders: readonly string[]): string[] {
  const removed = [LAYOUT.managedFile, LAYOUT.stateFolder].filter((path) => existsSync(root.entry(path)));
  // The identity first, so that a running daemon stops instead of restoring the file.
  for (const path of [
    STATE.device,
    STATE.identity,
    LAYOUT.managedFile,
    draftOf(LAYOUT.managedFile),
    LAYOUT.stateFolder,
  ]) {
    rmSync(root.entry(path), { recursive: true, force: true });
  }
  for (const folder of [LAYOUT.dropInFolder, LAYOUT.managedFolder]) {
    const path = root.entry(folder);
    if (createdFolders.includes(folder) && existsSync(path) && readdirSync(path).length === 0)
      rmdirSync(path);
  }
  return removed;
}
