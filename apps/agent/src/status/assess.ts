import { mapLocks, valueAt, type Lock, type LockName } from '@lockstep/settings';
import { claudeCodeSettings, renderClaudeCode } from '@lockstep/targets';
import { sha256Hex, type Report, type Trust } from '@lockstep/trust';
import { driftOf } from '../install/kept-file.js';
import { LAYOUT } from '../machine/layout.js';
import type { Root } from '../machine/root.js';

export type Assessment = Pick<Report, 'scannedAt' | 'installedHash' | 'locks' | 'findings'>;

const ASKED_BY: Record<LockName, string[]> = {
  sandbox: ['enabled'],
  domains: ['network', 'allowManagedDomainsOnly'],
  readPaths: ['filesystem', 'allowManagedReadPathsOnly'],
  failIfUnavailable: ['failIfUnavailable'],
};

/** A correct file is not a lock: with local settings unread, a lock that the policy asks for is unknown. */
export function assess(root: Root, trust: Trust | null): Promise<Assessment> {
  const content = trust?.grant?.revision.content;
  const settings = content && claudeCodeSettings(content);
  const text = content && renderClaudeCode(content);
  const lockOf = (name: LockName): Lock =>
    settings && valueAt(settings, ['sandbox', ...ASKED_BY[name]]) !== true
      ? { state: 'off', basis: null, reason: 'The policy does not ask for it.' }
      : { state: 'unknown', basis: null, reason: 'Local settings were not scanned.' };
  return Promise.resolve({
    scannedAt: new Date().toISOString(),
    installedHash: text && driftOf(root, LAYOUT.managedFile, text) === null ? sha256Hex(text) : null,
    locks: mapLocks(lockOf),
    findings: [],
  });
}
