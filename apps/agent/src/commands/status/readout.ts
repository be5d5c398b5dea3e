// How the device stands by root's last scan, and whether that scan still speaks for it.
import {
  LOCK_NAMES,
  mapLocks,
  targetsCodex,
  type LockName,
  type Locks,
  type LockState,
  type PolicyRef,
  type Verdict,
} from '@lockstep/model';
import { renderCodex } from '@lockstep/targets';
import { failedProofs, sha256Hex, SILENCE_MS, type Trust } from '@lockstep/trust';
import { presenceOf, type Presence } from '../../state/presence.js';
import { lastAttempt } from '../../state/enrollment-attempt.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { exceptionStanding } from './exceptions.js';
import { LAYOUT } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { readSmallFile } from '../../host/small-file.js';
import { storedProofs } from '../../state/proofs.js';
import { inDoubt } from '../../scan/scan.js';
import { readSummary } from '../../state/ledger.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { standingOf } from '../../report/verdict.js';
import { lastResult, type Result } from '../../report/result.js';

export const FRESHNESS = ['fresh', 'stale', 'missing'] as const;

export interface Readout {
  verdict: Verdict;
  result: (typeof FRESHNESS)[number];
  daemon: Presence;
  policy: PolicyRef | null;
  /** Whether the assigned policy is known to be installed, under a valid lease. It says nothing of the locks. */
  policyCurrent: boolean;
  locks: Record<LockName, LockState>;
  scannedAt: string | null;
  /** Why the verdict is not `compliant`. */
  reasons: string[];
}

export async function readout(root: Root): Promise<Readout> {
  const [loaded, daemon] = [await loadPublicTrust(root), await presenceOf(root)];
  if (loaded.state === 'not-enrolled') return unenrolled(root, daemon);
  const trust = loaded.state === 'verified' ? loaded.trust : null;
  const last = lastResult(root);
  const stale = last && whyStale(root, trust, last);
  const caveats = [
    ...(last ? [] : ['The result is missing: the agent has recorded no scan.']),
    ...(stale ? [`The result is stale: ${stale}.`] : []),
    ...(daemon === 'stopped' ? ['The daemon is not running.'] : []),
    ...(loaded.state === 'refused' ? [loaded.message] : []),
  ];
  const scanned: Locks = mapLocks((name) => ({
    state: 'unknown',
    basis: null,
    ...last?.locks[name],
    reason: '',
  }));
  const locks = caveats.length > 0 ? inDoubt(scanned, '') : scanned;
  const standing = standingOf(trust, readSummary(root), locks, storedProofs(root, trust?.grant?.policy));
  const doubts = [...caveats, ...standing.doubts];
  // Where the policy exempts the platform, no lock shows this.
  const lacksCodex =
    last && trust?.grant && targetsCodex(trust.grant.revision.content) && !last.codexInstalled;
  const faults = [
    ...(lacksCodex && !stale ? [`${LAYOUT.codexFile} does not hold the policy for Codex.`] : []),
    ...LOCK_NAMES.filter((name) => last && isWorthNaming(name, scanned[name].state)).map(
      (name) => `The ${name} lock is ${scanned[name].state}.`,
    ),
    ...(failedProofs(standing).length > 0 ? ['A proof failed.'] : []),
  ];
  return {
    verdict: standing.verdict === 'exempt' && caveats.length > 0 ? 'unknown' : standing.verdict,
    result: last ? (stale ? 'stale' : 'fresh') : 'missing',
    daemon,
    policy: standing.policy,
    policyCurrent: doubts.length === 0 && Boolean(last?.installedHash) && !lacksCodex,
    locks: mapLocks((name) => locks[name].state),
    scannedAt: last?.scannedAt ?? null,
    reasons: [...doubts, ...faults],
  };
}

/** A policy need not ask for any lock but `sandbox`. */
function isWorthNaming(name: LockName, state: LockState): boolean {
  return state !== 'held' && (name === 'sandbox' || (state !== 'off' && state !== 'exempt'));
}

function whyStale(root: Root, trust: Trust | null, last: Result): string | null {
  // Either way, so that a clock set back does not keep a result fresh.
  if (Math.abs(Date.now() - Date.parse(last.scannedAt)) >= SILENCE_MS) return `it is from ${last.scannedAt}`;
  if (last.digest !== (trust?.grant?.policy.digest ?? null)) return 'it is for another policy';
  const installed = readSmallFile(root.entry(LAYOUT.managedFile), 16);
  if (last.installedHash !== (installed.state === 'read' ? sha256Hex(installed.bytes) : null))
    return 'the installed file has changed since';
  const overdue = exceptionStanding(root, trust).exceptions.some(({ state }) => state === 'overdue');
  if (overdue) return 'an exception has expired since';
  return last.codexInstalled && !isCodexInstalled(root, trust) ? "Codex's file has changed since" : null;
}

function isCodexInstalled(root: Root, trust: Trust | null): boolean {
  const file = readSmallFile(root.entry(LAYOUT.codexFile), 16);
  if (!trust?.grant || file.state !== 'read') return false;
  return file.bytes.toString() === renderCodex(contentInForce(root, trust, trust.grant));
}

function unenrolled(root: Root, daemon: Presence): Readout {
  return {
    verdict: 'unmanaged',
    result: 'missing',
    daemon,
    policy: null,
    policyCurrent: false,
    locks: mapLocks(() => 'unknown'),
    scannedAt: null,
    reasons: [
      lastAttempt(root)?.message ?? 'This machine is not enrolled.',
      ...(daemon === 'running' ? [] : ['The daemon is not running.']),
    ],
  };
}
