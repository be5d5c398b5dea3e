// Writes each target's files and the public state, and notes which of them had been changed since the agent wrote
// them.
import { sha256Hex, type Incident, type Trust } from '@lockstep/trust';
import { DRIFT_WORDS, keepFile } from '../host/kept-file.js';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { withStoredAliases } from '../state/aliases.js';
import { contentInForce } from '../state/exceptions-in-force.js';
import { fileText, STATE } from '../state/files.js';
import { keepStateFolders } from '../state/folders.js';
import { enrolledDeviceSchema, type EnrolledDevice, type Identity } from '../state/identity.js';
import { incident, type Ledger } from '../state/ledger.js';
import { claudeCode, keepManagedFolders } from '../targets/claude-code/target.js';
import { ALL_OPTIONAL_TARGETS, isListed } from '../targets/registry.js';
import type { Installer } from '../targets/target.js';

/** The files that `install` keeps. */
export const KEPT_FILES = [
  STATE.device,
  STATE.publicTrust,
  ...[claudeCode, ...ALL_OPTIONAL_TARGETS].flatMap(({ keptFiles }) => keptFiles),
];

export interface Installation {
  written: Ledger['written'];
  tampering: Incident[];
  /** Set when a file could not be written. The device must still report, so it is not thrown. */
  fault: Incident | null;
}

/**
 * Brings the managed files and the public state into line with verified trust. Without a grant the managed
 * files are left as they are: only `uninstall` removes a policy.
 */
export async function install(
  root: Root,
  identity: EnrolledDevice & Partial<Identity>,
  trust: Trust | null,
  before: Ledger['written'],
): Promise<Installation> {
  const result: Installation = { written: { ...before }, tampering: [], fault: null };
  const installer: Installer = {
    root,
    written: result.written,
    createdFolders: identity.createdFolders ?? [],
    tampered(code, what) {
      result.tampering.push(incident('tampering', code, `${what}, and has been restored.`));
    },
    fail(path, error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const failure = `${path} cannot be written (${code ?? message}).`;
      result.fault ??= incident('fault', 'install-failed', failure);
      return failure;
    },
    attempt(path, work) {
      try {
        work();
      } catch (error) {
        installer.fail(path, error);
      }
    },
    keepFile(path, content, { mode, codeOf } = {}) {
      const [drift, hash] = [keepFile(root, path, content, mode), sha256Hex(content)];
      if (drift && before[path] === hash)
        installer.tampered(codeOf?.(drift) ?? 'state-tampered', `${path} ${DRIFT_WORDS[drift]}`);
      result.written[path] = hash;
    },
    keepPublicState() {
      const keep = (path: string, value: () => unknown): void =>
        installer.attempt(path, () => installer.keepFile(path, fileText(value())));
      if (trust) keep(STATE.publicTrust, () => trust.stored);
      keep(STATE.device, () => enrolledDeviceSchema.parse(identity));
    },
  };

  installer.attempt(LAYOUT.stateFolder, () => keepStateFolders(root));
  keepManagedFolders(installer);
  const policy = trust?.grant && contentInForce(root, trust, trust.grant);
  if (policy) await claudeCode.keep(installer, policy);
  installer.keepPublicState();
  if (!policy) return result;
  for (const target of ALL_OPTIONAL_TARGETS) {
    if (isListed(target.name, policy)) await target.keep(installer, withStoredAliases(root, policy));
    else installer.attempt(target.file, () => target.remove(root, installer));
  }
  return result;
}
