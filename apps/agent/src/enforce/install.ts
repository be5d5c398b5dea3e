import { join } from 'node:path';
import {
  installedPolicy,
  renderClaudeCode,
  renderCodex,
  wantsLauncher,
  type Launcher,
} from '@lockstep/targets';
import { targetsCodex } from '@lockstep/model';
import { sha256Hex, type Incident, type Trust } from '@lockstep/trust';
import { keepCodexFile, releaseCodexFile } from '../targets/codex/keep.js';
import { contentInForce } from '../state/exceptions-in-force.js';
import { keepLauncher } from '../targets/claude-code/launcher/install.js';
import { LAYOUT } from '../host/layout.js';
import { currentPlatform } from '../host/platform.js';
import type { Root } from '../host/root.js';
import { fileText, STATE } from '../state/files.js';
import { enrolledDeviceSchema, type EnrolledDevice, type Identity } from '../state/identity.js';
import { incident, type Ledger } from '../state/ledger.js';
import { keepStateFolders, makeManagedFolders, restoreModes } from '../state/folders.js';
import { DRIFT_WORDS, keepFile } from '../host/kept-file.js';
import { reachingWsl } from '../targets/claude-code/reach-wsl.js';

/** The files that `install` keeps. */
export const KEPT_FILES = [
  LAYOUT.managedFile,
  LAYOUT.codexFile,
  STATE.device,
  STATE.publicTrust,
  STATE.launcher,
  ...['launch', 'inside', 'outside'].map((name) => join(LAYOUT.launcherFolder, name)),
];

export interface Installation {
  written: Ledger['written'];
  tampering: Incident[];
  /** Set when a file could not be written. The device must still report, so it is not thrown. */
  fault: Incident | null;
}

/**
 * Brings the managed file and the public state into line with verified trust. Without a grant the managed
 * file is left as it is: only `uninstall` removes a policy.
 */
export async function install(
  root: Root,
  identity: EnrolledDevice & Partial<Identity>,
  trust: Trust | null,
  before: Ledger['written'],
): Promise<Installation> {
  const result: Installation = { written: { ...before }, tampering: [], fault: null };
  const tampered = (code: string, what: string): number =>
    result.tampering.push(incident('tampering', code, `${what}, and has been restored.`));
  const fail = (path: string, error: unknown): string => {
    const { code, message } = error as NodeJS.ErrnoException;
    const failure = `${path} cannot be written (${code ?? message}).`;
    result.fault ??= incident('fault', 'install-failed', failure);
    return failure;
  };
  const attempt = (path: string, work: () => void): void => {
    try {
      work();
    } catch (error) {
      fail(path, error);
    }
  };
  const keep = (path: string, content: string | Buffer, mode?: number): void => {
    const [drift, hash] = [keepFile(root, path, content, mode), sha256Hex(content)];
    const code = path === LAYOUT.managedFile ? `managed-file-${drift}` : 'state-tampered';
    if (drift && before[path] === hash) tampered(code, `${path} ${DRIFT_WORDS[drift]}`);
    result.written[path] = hash;
  };
  attempt(LAYOUT.stateFolder, () => keepStateFolders(root));
  attempt(LAYOUT.dropInFolder, () => {
    makeManagedFolders(root);
    const reopened = restoreModes(root, identity.createdFolders ?? []);
    for (const folder of reopened) tampered('managed-folder-mode-changed', `${folder} had its mode changed`);
  });

  const keepPublicState = (): void => {
    if (trust) attempt(STATE.publicTrust, () => keep(STATE.publicTrust, fileText(trust.stored)));
    attempt(STATE.device, () => keep(STATE.device, fileText(enrolledDeviceSchema.parse(identity))));
  };
  const policy = trust?.grant && contentInForce(root, trust, trust.grant);
  if (policy) {
    const platform = currentPlatform();
    // A launcher that is no longer wanted stays, since running clients still call it.
    const launcher: Launcher | undefined = wantsLauncher(policy, platform)
      ? await keepLauncher(root, policy, { keep, beforeTrial: keepPublicState }).catch((error: unknown) => ({
          failure: fail(LAYOUT.launcherFolder, error),
        }))
      : undefined;
    const { settings } = installedPolicy(reachingWsl(policy), LAYOUT.managedFile, platform, launcher);
    attempt(LAYOUT.managedFile, () =>
      keep(LAYOUT.managedFile, renderClaudeCode({ settings, additions: [] })),
    );
  }
  keepPublicState();
  attempt(LAYOUT.codexFile, () => {
    if (policy && targetsCodex(policy)) keepCodexFile(root, renderCodex(policy), result.written, tampered);
    else if (policy) releaseCodexFile(root, result.written);
  });
  return result;
}
