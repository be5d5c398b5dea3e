// The device's state by root's last scan, for `status --format`. It does not scan, so it also says if that scan is
// stale.
import {
  inDoubt,
  LOCK_NAMES,
  mapLocks,
  SILENCE_MS,
  TARGET_TITLES,
  type LockName,
  type Locks,
  type LockState,
  type PolicyRef,
  type Verdict,
} from '@lockstep/model';
import { failedProofs, type Trust } from '@lockstep/trust';
import type { Root } from '../../host/root.js';
import { smallTextOf } from '../../host/small-file.js';
import { installedHashOf } from '../../report/assess.js';
import { lastResult, type Result } from '../../report/result.js';
import { verdictFor } from '../../report/verdict.js';
import { withStoredAliases } from '../../state/aliases.js';
import { lastEnrollmentAttempt, daemonStateOf, type DaemonState } from '../../state/daemon-status.js';
import { contentInForce } from '../../state/exceptions-in-force.js';
import { readSummary } from '../../state/ledger.js';
import { storedProofs } from '../../state/proofs.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { isListed, ALL_OPTIONAL_TARGETS } from '../../targets/registry.js';
import type { OptionalTarget } from '../../targets/target.js';
import { exceptionStatus } from './exceptions.js';

export const FRESHNESS = ['fresh', 'stale', 'missing'] as const;

export interface Readout {
  verdict: Verdict;
  result: (typeof FRESHNESS)[number];
  daemon: DaemonState;
  policy: PolicyRef | null;
  /** Whether the assigned policy is known to be installed, under a valid lease. It says nothing of the locks. */
  policyCurrent: boolean;
  locks: Record<LockName, LockState>;
  scannedAt: string | null;
  /** Why the verdict is not `compliant`. */
  reasons: string[];
}

export async function readout(root: Root): Promise<Readout> {
  const [loaded, daemon] = [await loadPublicTrust(root), await daemonStateOf(root)];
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
  const judged = verdictFor(trust, readSummary(root), locks, storedProofs(root, trust?.grant?.policy));
  const doubts = [...caveats, ...judged.doubts];
  // A target's missing file is named by itself, because no lock shows it where the policy exempts the platform.
  const content = trust?.grant?.revision.content;
  const uninstalled = ALL_OPTIONAL_TARGETS.filter(
    ({ name }) => last && content && isListed(name, content) && !last[`${name}Installed`],
  );
  const faults = [
    ...(stale ? [] : uninstalled).map(
      ({ name, file }) => `${file} does not hold the policy for ${TARGET_TITLES[name]}.`,
    ),
    ...LOCK_NAMES.filter((name) => last && isWorthNaming(name, scanned[name].state)).map(
      (name) => `The ${name} lock is ${scanned[name].state}.`,
    ),
    ...(failedProofs(judged).length > 0 ? ['A proof failed.'] : []),
  ];
  const verdict = judged.verdict === 'exempt' && caveats.length > 0 ? 'unknown' : judged.verdict;
  // A doubt of `judged` names its own fix.
  const next = `For the fix, run as root: lockstep-agent ${caveats.length > 0 ? 'doctor' : 'status'}`;
  const needsNext = verdict === 'unknown' && caveats.length + faults.length > 0;
  return {
    verdict,
    result: last ? (stale ? 'stale' : 'fresh') : 'missing',
    daemon,
    policy: judged.policy,
    policyCurrent: doubts.length === 0 && Boolean(last?.installedHash) && uninstalled.length === 0,
    locks: mapLocks((name) => locks[name].state),
    scannedAt: last?.scannedAt ?? null,
    reasons: [...doubts, ...faults, ...(needsNext ? [next] : [])],
  };
}

/** A policy need not ask for any lock but `sandbox`. */
function isWorthNaming(name: LockName, state: LockState): boolean {
  return state !== 'held' && (name === 'sandbox' || (state !== 'off' && state !== 'exempt'));
}

function whyStale(root: Root, trust: Trust | null, last: Result): string | null {
  // The absolute difference, so that a clock that was set back does not keep a result fresh.
  if (Math.abs(Date.now() - Date.parse(last.scannedAt)) >= SILENCE_MS) return `it is from ${last.scannedAt}`;
  if (last.digest !== (trust?.grant?.policy.digest ?? null)) return 'it is for another policy';
  if (last.installedHash !== installedHashOf(root)) return 'the installed file has changed since';
  const overdue = exceptionStatus(root, trust).exceptions.some(({ state }) => state === 'overdue');
  if (overdue) return 'an exception has expired since';
  const changed = ALL_OPTIONAL_TARGETS.find(
    (target) => last[`${target.name}Installed`] && !isInstalled(root, trust, target),
  );
  return changed ? `${TARGET_TITLES[changed.name]}'s file has changed since` : null;
}

function isInstalled(root: Root, trust: Trust | null, target: OptionalTarget): boolean {
  if (!trust?.grant) return false;
  const policy = withStoredAliases(root, contentInForce(root, trust, trust.grant));
  return target.texts(policy, root).includes(smallTextOf(root.entry(target.file), 16));
}

function unenrolled(root: Root, daemon: DaemonState): Readout {
  return {
    verdict: 'unmanaged',
    result: 'missing',
    daemon,
    policy: null,
    policyCurrent: false,
    locks: mapLocks(() => 'unknown'),
    scannedAt: null,
    reasons: [
      lastEnrollmentAttempt(root)?.message ?? 'This machine is not enrolled.',
      ...(daemon === 'running' ? [] : ['The daemon is not running.']),
    ],
  };
}
