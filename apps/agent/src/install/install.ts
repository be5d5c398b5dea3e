import { renderClaudeCode } from '@lockstep/targets';
import { sha256Hex, type Incident, type Trust } from '@lockstep/trust';
import { LAYOUT } from '../machine/layout.js';
import type { Root } from '../machine/root.js';
import { fileText, STATE } from '../state/files.js';
import { enrolledDeviceSchema, type Identity } from '../state/identity.js';
import { incident, type Ledger } from '../state/ledger.js';
import { keepStateFolders, makeManagedFolders } from './folders.js';
import { DRIFT_WORDS, keepFile } from './kept-file.js';

/** The files that `install` keeps. */
export const KEPT_FILES = [LAYOUT.managedFile, STATE.device, STATE.publicTrust];

export interface Installation {
  written: Ledger['written'];
  tampering: Incident[];
}

/**
 * Brings the managed file and the public state into line with verified trust. Without a grant the managed
 * file is left as it is: only `uninstall` removes a policy.
 */
export function install(
  root: Root,
  identity: Identity,
  trust: Trust | null,
  before: Ledger['written'],
): Installation {
  keepStateFolders(root);
  makeManagedFolders(root);
  const contents = new Map<string, string>();
  if (trust?.grant) contents.set(LAYOUT.managedFile, renderClaudeCode(trust.grant.revision.content));
  if (trust) contents.set(STATE.publicTrust, fileText(trust.stored));
  contents.set(STATE.device, fileText(enrolledDeviceSchema.parse(identity)));

  const result: Installation = { written: { ...before }, tampering: [] };
  for (const [path, content] of contents) {
    const drift = keepFile(root, path, content);
    const hash = sha256Hex(content);
    if (drift && before[path] === hash) {
      const code = path === LAYOUT.managedFile ? `managed-file-${drift}` : 'state-tampered';
      result.tampering.push(
        incident('tampering', code, `${path} ${DRIFT_WORDS[drift]}, and has been restored.`),
      );
    }
    result.written[path] = hash;
  }
  return result;
}
