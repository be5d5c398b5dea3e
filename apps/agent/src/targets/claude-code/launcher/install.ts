// Keeps the launcher's files, and tries them before any client is told to use them. A launcher that does not work
// would stop every shell command, so then the policy is installed without it, and the locks say so.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '@lockstep/disk';
import { valueAt, type PolicyContent } from '@lockstep/model';
import { VERSION } from '@lockstep/protocol';
import { SHELL } from '@lockstep/runtime';
import { deniedPlaces, lineOf, mayOverlap } from '@lockstep/settings';
import type { Launcher } from '@lockstep/targets';
import { sha256Hex } from '@lockstep/trust';
import { NOBODY } from '../../../host/accounts.js';
import { agentCommand } from '../../../host/agent-command.js';
import { LAYOUT } from '../../../host/layout.js';
import type { Root } from '../../../host/root.js';
import { fileText, STATE } from '../../../state/files.js';
import type { Installer } from '../../target.js';
import { isBashDevice } from './client-shell.js';
import { firstStepSystem, launcherFiles, type LauncherFile } from './files.js';
import { launcherPaths, readLauncherRecord, type LauncherRecord } from './record.js';

const TRIAL_LIMIT_MS = 20_000;
/** A daemon tries a failed launcher again after this long. Each `sync` does so once. */
const RETRY_MS = 60_000;
const PASSED = 'lockstep-launcher-works';

let lastFailedAt = -Infinity;

export async function keepLauncher(installer: Installer, policy: PolicyContent): Promise<Launcher> {
  const { root } = installer;
  const files = launcherFilesFor(root);
  for (const { name, content, mode } of files)
    installer.keepFile(join(LAYOUT.launcherFolder, name), content, { mode });
  const hashes = Object.fromEntries(files.map(({ name, content }) => [name, sha256Hex(content)]));
  const fingerprint = sha256Hex(
    JSON.stringify([hashes, VERSION, process.version, trialSettings(root, policy)]),
  );

  const stored = readLauncherRecord(root);
  let failure = stored?.fingerprint === fingerprint ? stored.failure : undefined;
  if (files.length === 0) failure = `there is no launcher for ${process.platform} on ${process.arch}`;
  else if (failure === undefined || (failure !== null && performance.now() - lastFailedAt > RETRY_MS)) {
    // The launcher reads the policy from the public state.
    installer.keepPublicState();
    failure = await tryLauncher(root);
    if (failure !== null) lastFailedAt = performance.now();
  }
  const shell = isBashDevice(root) ? systemBash() : undefined;
  const record: LauncherRecord = { format: 1, fingerprint, failure, hashes, shell };
  if (fileText(record) !== fileText(stored)) writeAtomic(root.entry(STATE.launcher), fileText(record), 0o644);
  return failure === null ? { ...launcherPaths(root), shell } : { failure };
}

function systemBash(): string | undefined {
  return ['/bin/bash', '/usr/bin/bash', '/run/current-system/sw/bin/bash'].find(existsSync);
}

export function launcherFilesFor(root: Root, folder = root.place(LAYOUT.launcherFolder)): LauncherFile[] {
  const system = firstStepSystem();
  if (!system) return [];
  return launcherFiles({
    system,
    folder,
    shell: systemBash() ?? SHELL,
    agent: agentCommand(root),
  });
}

/** The settings that choose the sandbox's programs, and all path rules once one of them reaches the launcher. */
function trialSettings(root: Root, { settings }: PolicyContent): unknown[] {
  const folder = { path: root.place(LAYOUT.launcherFolder), glob: false };
  const isReached = deniedPlaces(settings).some((place) => mayOverlap(place, folder));
  const keys = ['bwrapPath', 'socatPath', 'enableWeakerNestedSandbox', ...(isReached ? ['filesystem'] : [])];
  return keys.map((key) => valueAt(settings, ['sandbox', key]));
}

/** Null if it works. Limits on user namespaces often spare root, and so do the modes of the agent's own folders. */
async function tryLauncher(root: Root): Promise<string | null> {
  if (process.geteuid?.() !== 0) return tryAs(root, {});
  const failure = await tryAs(root, NOBODY);
  // A folder that stands for a machine may be closed to others, and a namespace may map root alone.
  return failure !== null && (root.folder !== null || failure.includes('EINVAL')) ? tryAs(root, {}) : failure;
}

/** One run takes both paths: the launcher confines a command, which calls the launcher from inside. */
function tryAs(root: Root, ids: { uid?: number; gid?: number }): Promise<string | null> {
  const { program, marker } = launcherPaths(root);
  const line = `[ -s ${lineOf([marker])} ] || ${lineOf([program, `echo ${PASSED}`])}`;
  const folder = root.place(LAYOUT.launcherFolder);
  const options = {
    ...ids,
    cwd: folder,
    // Otherwise this process's own folder would be taken for the project, and get its placeholders.
    env: { PATH: process.env.PATH, CLAUDE_PROJECT_DIR: folder },
    timeout: TRIAL_LIMIT_MS,
    killSignal: 'SIGKILL',
  } as const;
  return new Promise<string | null>((resolve) => {
    execFile(program, [line], options, (error, stdout, stderr) => {
      if (!error && stdout.trim() === PASSED) return resolve(null);
      const lines = stderr.trim().split('\n');
      const said = (lines.find((each) => each.startsWith('Error')) ?? lines.at(-1))?.replace(
        /^lockstep-agent: /,
        '',
      );
      resolve(
        `its trial failed (${said?.slice(0, 400) || `it ended with ${error?.signal ?? error?.code ?? 0}`})`,
      );
    });
  }).catch((error: NodeJS.ErrnoException) => `its trial could not start (${error.code})`);
}
