// The one place where a device's policy changes: load the stored trust, verify what the server sent, store, install.
import { writeAtomic } from '@lockstep/disk';
import {
  changedMarks,
  considerOffer,
  startTrust,
  type Incident,
  type Offer,
  type Trust,
} from '@lockstep/trust';
import { marksOf } from '../host/machine.js';
import type { Root } from '../host/root.js';
import { tellsTheTime } from '../state/exception-record.js';
import { fileText, STATE } from '../state/files.js';
import { readIdentity, writeIdentity, type Identity } from '../state/identity.js';
import { incident, readLedger, withIncidents, writeLedger, type Ledger } from '../state/ledger.js';
import { withStateLock } from '../state/lock.js';
import { loadPublicTrust, loadTrustFile } from '../state/stored-trust.js';
import { endExceptions } from './end-exceptions.js';
import { install } from './install.js';

/** What came of a poll or an import. */
export type PolicyNews =
  | { kind: 'nothing-new'; merged?: boolean }
  /** `asked` is the lease that the device held when it polled. */
  | { kind: 'offer'; offer: Offer; asked: string | null }
  | { kind: 'unreadable'; code: string; message: string }
  /** An offer from a file. It may be old, so it says nothing of whether the device is revoked. */
  | { kind: 'import'; offer: Offer }
  | { kind: 'revoked' }
  | { kind: 'retired' };

export interface StoredState {
  identity: Identity;
  /** Null when no stored copy verifies. The managed file then stays until the server sends a policy again. */
  trust: Trust | null;
  ledger: Ledger;
}

export interface Reconciled extends StoredState {
  /** The incidents that this call found. */
  incidents: Incident[];
  /** Whether it took a new lease. */
  advanced: boolean;
}

export function heldLeaseBytes(trust: Trust | null): string | null {
  return trust?.stored.latest?.lease ?? null;
}

export function storeTrust(root: Root, trust: Trust): void {
  writeAtomic(root.entry(STATE.privateTrust), fileText(trust.stored), 0o600);
}

/**
 * Verifies and stores the news, then installs. With no news, it only repairs. The next call completes one that
 * crashed.
 */
export function reconcile(root: Root, news?: PolicyNews): Promise<Reconciled> {
  return withStateLock(root, async () => {
    const identity = await identityOrRepair(root);
    const before = readLedger(root);
    const { trust: held, damage } = await loadOwnTrust(root, identity);
    const { trust, refusal } = await considerNews(held, identity, news, before.refusal);
    if (trust && (trust !== held || damage)) storeTrust(root, trust);
    const changed = compareMachine(root, identity);
    const advanced = heldLeaseBytes(trust) !== heldLeaseBytes(held);
    const from = news?.kind === 'offer' ? 'poll' : 'file';
    const setsTime = advanced && !!trust?.lease && tellsTheTime(trust.lease, held?.lease ?? null, from);
    // An exception was approved for one machine, and not for its copies.
    const unrecorded = await endExceptions(
      root,
      trust,
      news?.kind === 'revoked' || changed !== null,
      setsTime,
    );
    const { written, tampering, fault: unwritten } = await install(root, identity, trust, before.written);
    const fault = unwritten ?? unrecorded;

    // A lasting fault is reported as one incident, and not again at each call.
    const newDamage = damage && (held || damage.message !== before.lastTampering?.message) ? [damage] : [];
    const isNewRefusal = refusal !== null && refusal.code !== before.refusal?.code;
    const isNewFault = fault !== null && fault.message !== before.fault?.message;
    const incidents = [
      ...newDamage,
      ...tampering,
      ...(isNewRefusal ? [refusal] : []),
      ...(isNewFault ? [fault] : []),
    ];
    const ledger = withIncidents(
      {
        ...before,
        written,
        fault: fault && !isNewFault ? before.fault : fault,
        refusal: refusal && before.refusal && !isNewRefusal ? before.refusal : refusal,
        ...(news && news.kind !== 'import' && { revoked: news.kind === 'revoked' }),
        ...(news?.kind === 'retired' && { retired: true }),
        changedMarks: changed,
      },
      incidents,
    );
    writeLedger(root, ledger);
    return { identity, trust, ledger, incidents, advanced };
  });
}

/** What differs from the machine that enrolled. A mark that could not be read then is recorded when it first can. */
function compareMachine(root: Root, identity: Identity): string | null {
  const seen = marksOf(root, identity.key);
  const changed = changedMarks(identity.marks, seen);
  if (changed === null && Object.keys(seen).some((name) => !(name in identity.marks)))
    writeIdentity(root, { ...identity, marks: { ...seen, ...identity.marks } });
  return changed;
}

/** A device that has lost its key cannot reach its server, but its policy is still kept, from the public copy. */
async function identityOrRepair(root: Root): Promise<Identity> {
  try {
    return readIdentity(root);
  } catch (error) {
    const copy = await loadPublicTrust(root);
    if (copy.state === 'verified') await install(root, copy.device, copy.trust, {});
    throw error;
  }
}

async function loadOwnTrust(
  root: Root,
  identity: Identity,
): Promise<{ trust: Trust | null; damage?: Incident }> {
  const own = await loadTrustFile(root, STATE.privateTrust, identity);
  if (own.state === 'verified') return { trust: own.trust };
  const copy = await loadTrustFile(root, STATE.publicTrust, identity);
  return {
    trust: copy.state === 'verified' ? copy.trust : null,
    damage: incident('tampering', 'state-tampered', own.message),
  };
}

async function considerNews(
  held: Trust | null,
  identity: Identity,
  news: PolicyNews | undefined,
  lastRefusal: Incident | null,
): Promise<{ trust: Trust | null; refusal: Incident | null }> {
  if (news === undefined || news.kind === 'revoked' || news.kind === 'retired')
    return { trust: held, refusal: lastRefusal };
  if (news.kind === 'nothing-new') return { trust: held, refusal: null };
  if (news.kind === 'unreadable')
    return { trust: held, refusal: incident('refusal', news.code, news.message) };

  const base = held ? { ok: true as const, value: held } : await startTrust(news.offer.keys, identity.root);
  if (!base.ok) return { trust: null, refusal: incident('refusal', base.code, base.message) };
  const { trust, refusal } = await considerOffer(base.value, news.offer, identity.device, new Date());
  if (!refusal) return { trust, refusal: null };
  // `sync` and the daemon both polled and the other took its answer first, so this one may rightly be older.
  if (news.kind === 'offer' && news.asked !== heldLeaseBytes(held)) return { trust, refusal: lastRefusal };
  return { trust, refusal: incident('refusal', refusal.code, refusal.message) };
}
