// Limits the reports that a user can make the daemon write by rewriting settings. A lock that gets worse is always
// reported at once. What must wait is only ever good news, or changes no lock.
import { worstLocks } from '@lockstep/model';
import { afterSpending, LOCK_CHANGES, OTHER_CHANGES, waitMs } from '@lockstep/protocol';
import { sha256Hex, statesOf, type Report } from '@lockstep/trust';
import { mapRuntimes } from '../targets/registry.js';
import { abridged, stateOf } from './thinning.js';

/** A report that has no place in the queue yet. */
export type Draft = Omit<Report, 'counter' | 'previous' | 'incidents'>;

/** With no more than this in new states, a change of a lock keeps its lists whatever is left of the allowance. */
const SMALL_BYTES = 8 * 1024;

/** The same for drafts that differ only in their times. */
export function fingerprintOf({ madeAt: _madeAt, scannedAt: _scannedAt, ...facts }: Draft): string {
  return sha256Hex(JSON.stringify(facts));
}

export class Pacer {
  private lockChangesFullMs = 0;
  private otherChangesFullMs = 0;
  private last:
    | (Pick<Draft, 'locks' | 'runtimes'> & Record<'key' | 'grant' | 'fingerprint', string>)
    | undefined;
  /** The first scan that saw the locks as they are now, while the queue still has them worse. */
  private mended: Draft | undefined;
  private lastStates: string[] = [];
  private timer: NodeJS.Timeout | undefined;

  /** `onDue` asks for another scan, once what had to wait may be reported. */
  constructor(private readonly onDue: () => void) {}

  /**
   * What to queue for this scan, in order. `queued` is the fingerprint of the last report that any process queued, and
   * `isOwed` says that a report is due for a reason that no user controls.
   */
  admit(scanned: Draft, queued: string | undefined, isOwed: boolean): Draft[] {
    clearTimeout(this.timer);
    const last = this.last?.fingerprint === queued ? this.last : undefined;
    const key = keyOf(scanned);
    const mended = last && this.mended && keyOf(this.mended) === key ? this.mended : undefined;
    this.mended = undefined;
    const fingerprint = fingerprintOf(scanned);
    if (!isOwed && fingerprint === queued) return [];

    const drafts: Draft[] = [];
    if (isOwed || last?.grant !== grantOf(scanned)) {
      if (mended) drafts.push(this.lockChange(mended));
      return [...drafts, this.note(scanned)];
    }
    if (key !== last.key) {
      const mustWaitMs = waitMs(LOCK_CHANGES, this.lockChangesFullMs, performance.now());
      const told = mustWaitMs > 0 ? atItsWorst(scanned, last) : (mended ?? scanned);
      if (keyOf(told) !== last.key) drafts.push(this.lockChange(told));
      if (keyOf(told) !== key) {
        this.mended = mended ?? scanned;
        this.scanAgainIn(mustWaitMs);
        return drafts;
      }
    }
    if (this.last?.fingerprint === fingerprint) return drafts;
    const mustWaitMs = waitMs(OTHER_CHANGES, this.otherChangesFullMs, performance.now());
    if (mustWaitMs > 0) this.scanAgainIn(mustWaitMs);
    else drafts.push(this.otherChange(scanned));
    return drafts;
  }

  /** It loses its lists if they are long and the allowance for those is spent. They follow when it allows. */
  private lockChange(draft: Draft): Draft {
    const now = performance.now();
    this.lockChangesFullMs = afterSpending(LOCK_CHANGES, this.lockChangesFullMs, now, 1);
    if (this.newBytesOf(draft) <= SMALL_BYTES) return this.note(draft);
    const isSpent = waitMs(OTHER_CHANGES, this.otherChangesFullMs, now) > 0;
    return isSpent ? this.note(abridged(draft)) : this.otherChange(draft);
  }

  private otherChange(draft: Draft): Draft {
    const bytes = this.newBytesOf(draft);
    this.otherChangesFullMs = afterSpending(OTHER_CHANGES, this.otherChangesFullMs, performance.now(), bytes);
    return this.note(draft);
  }

  /** As the server counts: it reads a stored state again, unless the report before named it too. */
  private newBytesOf(draft: Draft): number {
    return [...statesOf(draft).states]
      .filter(([hash]) => !this.lastStates.includes(hash))
      .reduce((sum, [, text]) => sum + Buffer.byteLength(text), 0);
  }

  private note(draft: Draft): Draft {
    const { locks, runtimes } = draft;
    this.last = {
      locks,
      runtimes,
      key: keyOf(draft),
      grant: grantOf(draft),
      fingerprint: fingerprintOf(draft),
    };
    this.lastStates = [...statesOf(draft).states.keys()];
    return draft;
  }

  private scanAgainIn(ms: number): void {
    this.timer = setTimeout(this.onDue, Math.ceil(ms)).unref();
  }
}

function keyOf(draft: Draft): string {
  return stateOf({ ...draft, incidents: [] }).key;
}

/** What only the server or root can change. */
function grantOf({ lease, policy, installedHash, refusal }: Draft): string {
  return JSON.stringify([lease, policy, installedHash, refusal]);
}

/** With no lock better than it was. There are few steps down, so these cannot make a flood of their own. */
function atItsWorst(draft: Draft, was: Pick<Draft, 'locks' | 'runtimes'>): Draft {
  const runtimes = mapRuntimes(draft.runtimes, (own, name) => ({
    ...own,
    locks: worstLocks(own.locks, [was.runtimes?.[name]?.locks ?? own.locks]),
  }));
  return { ...draft, locks: worstLocks(draft.locks, [was.locks]), ...(draft.runtimes && { runtimes }) };
}
