// Every trust decision of a device, with no I/O: what it holds, and what it makes of an offer.
import type { PolicyRef } from '@lockstep/model';
import * as z from 'zod';
import { keyBundleSchema, verifyKeyBundle, type KeyBundle, type TrustedKeys } from './key-set.js';
import { canonicalJson } from './keys.js';
import { compareLeases, isExpired, verifyLease, type VerifiedLease } from './lease.js';
import { accept, refuse, type Checked, type Refusal, type Verified } from './document.js';
import { verifyRevision, type Revision } from './revision.js';

/** Fixed at enrolment. */
export interface Anchor {
  device: string;
  root: string;
}

/** What a server sends. Each revision is left out when the device already has it. */
export const offerSchema = z.object({
  keys: keyBundleSchema,
  lease: z.string(),
  revision: z.string().optional(),
  /** The revision that the lease names to monitor. */
  monitored: z.string().optional(),
});
export type Offer = z.infer<typeof offerSchema>;

/** The signed bytes as received. Each part is kept with the key set that it came with. */
export const storedTrustSchema = z.object({
  format: z.literal(1),
  keys: keyBundleSchema,
  latest: offerSchema.omit({ revision: true }).nullable(),
  grant: offerSchema.omit({ monitored: true }).required().nullable(),
});
export type StoredTrust = z.infer<typeof storedTrustSchema>;

/** A revision that a lease for this device authorised. */
export interface Grant {
  policy: PolicyRef;
  lease: VerifiedLease;
  revision: Verified<Revision>;
}

/** A revision to compare people's settings with. Having no lease of its own, it cannot pass for a grant. */
export type Monitored = Omit<Grant, 'lease'>;

export interface Trust {
  keys: TrustedKeys;
  /** The newest lease accepted. */
  lease: VerifiedLease | null;
  /** The policy to enforce. Only another grant replaces it: locks never fall off. */
  grant: Grant | null;
  /** What the newest lease names to monitor. */
  monitored: Monitored | null;
  stored: StoredTrust;
}

/** First contact: trusts a server's keys if they lead from the enrolment token's root. */
export async function startTrust(bundle: KeyBundle, root: string): Promise<Checked<Trust>> {
  const keys = await verifyKeyBundle(bundle, root);
  if (!keys.ok) return keys;
  const stored: StoredTrust = { format: 1, keys: keys.value.bundle, latest: null, grant: null };
  return accept({ keys: keys.value, lease: null, grant: null, monitored: null, stored });
}

/** Verifies stored state again. Expiry is ignored: an expired lease changes the status, not the policy. */
export async function loadTrust(stored: StoredTrust, anchor: Anchor): Promise<Checked<Trust>> {
  const keys = await verifyKeyBundle(stored.keys, anchor.root);
  if (!keys.ok) return keys;
  const latest = stored.latest && (await loadPart(stored.latest, anchor, keys.value));
  if (latest && !latest.ok) return latest;
  const granted = stored.grant && (await loadPart(stored.grant, anchor, keys.value));
  if (granted && !granted.ok) return granted;

  const lease = latest?.value.lease ?? null;
  const grant = granted?.value.grant ?? null;
  // Stops a state file pieced together from a new lease and an older grant, or one with its grant cut out.
  const expected = lease?.policy?.digest;
  if ((grant && !lease) || (expected !== undefined && expected !== grant?.policy.digest)) {
    return refuse('digest-mismatch', 'The stored lease does not authorise the stored revision.');
  }
  return accept({ keys: keys.value, lease, grant, monitored: latest?.value.monitored ?? null, stored });
}

async function loadPart(
  part: Offer,
  anchor: Anchor,
  newest: TrustedKeys,
): Promise<Checked<{ lease: VerifiedLease; grant: Grant | null; monitored?: Monitored }>> {
  const keys = isSameBundle(part.keys, newest.bundle)
    ? accept(newest)
    : await verifyKeyBundle(part.keys, anchor.root);
  if (!keys.ok) return keys;
  const lease = await verifyLease(part.lease, keys.value.keySet, anchor.device);
  if (!lease.ok) return lease;
  if (part.monitored !== undefined) {
    const monitored = await monitoredBy(lease.value, part.monitored, keys.value);
    return monitored.ok ? accept({ lease: lease.value, grant: null, monitored: monitored.value }) : monitored;
  }
  if (part.revision === undefined) return accept({ lease: lease.value, grant: null });
  const grant = await grantFor(lease.value, part.revision, keys.value);
  return grant.ok ? accept({ lease: lease.value, grant: grant.value }) : grant;
}

export interface Decision {
  /**
   * What to hold from now on. After a refusal it has the same policy, and perhaps a newer key set; but a
   * refusal of only the monitored revision holds back nothing else.
   */
  trust: Trust;
  refusal: Refusal | null;
}

export async function considerOffer(held: Trust, offer: Offer, device: string, now: Date): Promise<Decision> {
  const withKeys = await takeKeys(held, offer.keys);
  if (!withKeys.ok) return { trust: held, refusal: withKeys };
  // A good key set is kept even if the lease beside it is bad, so that a revocation cannot be held back.
  const withLease = await takeLease(withKeys.value, offer, device, now);
  if (!withLease.ok) return { trust: withKeys.value, refusal: withLease };
  const whole = await takeMonitored(withLease.value, offer.monitored ?? held.stored.latest?.monitored);
  return whole.ok ? { trust: whole.value, refusal: null } : { trust: withLease.value, refusal: whole };
}

async function takeMonitored(held: Trust, jws: string | undefined): Promise<Checked<Trust>> {
  const { lease, stored } = held;
  if (!lease?.monitor || !stored.latest || held.monitored) return accept(held);
  if (jws === undefined)
    return refuse('missing-revision', 'The lease came without the revision that it names to monitor.');
  const monitored = await monitoredBy(lease, jws, held.keys);
  if (!monitored.ok) return monitored;
  const latest = { ...stored.latest, monitored: jws };
  return accept({ ...held, monitored: monitored.value, stored: { ...stored, latest } });
}

async function monitoredBy(
  lease: VerifiedLease,
  jws: string,
  keys: TrustedKeys,
): Promise<Checked<Monitored>> {
  if (!lease.monitor) return refuse('digest-mismatch', 'The lease names no revision to monitor.');
  const revision = await verifyRevision(jws, keys.keySet, lease.monitor);
  return revision.ok ? accept({ policy: lease.monitor, revision: revision.value }) : revision;
}

function isSameBundle(a: KeyBundle, b: KeyBundle): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

async function takeKeys(held: Trust, bundle: KeyBundle): Promise<Checked<Trust>> {
  // Nearly every offer repeats the very bytes that were verified when they were taken.
  if (isSameBundle(bundle, held.keys.bundle)) return accept(held);
  // From the newest root and not the first, so that a retired root signs nothing.
  const offered = await verifyKeyBundle(bundle, held.keys.root);
  if (!offered.ok) return offered;
  const [number, heldNumber] = [offered.value.keySet.number, held.keys.keySet.number];
  // Stops a replay that would bring a revoked key back.
  if (number < heldNumber) {
    return refuse(
      'older-key-set',
      `Key set ${number} is older than key set ${heldNumber}, which this device holds.`,
    );
  }
  if (number === heldNumber) return accept(held);
  const rootChain = [...held.keys.bundle.rootChain, ...offered.value.bundle.rootChain];
  const keys = { ...offered.value, bundle: { rootChain, keySet: bundle.keySet } };
  return accept({ ...held, keys, stored: { ...held.stored, keys: keys.bundle } });
}

async function takeLease(held: Trust, offer: Offer, device: string, now: Date): Promise<Checked<Trust>> {
  const verified = await verifyLease(offer.lease, held.keys.keySet, device);
  if (!verified.ok) return verified;
  const lease = verified.value;
  // Stops a freeze on a recorded lease.
  if (isExpired(lease, now)) {
    return refuse(
      'expired-lease',
      `The lease expired at ${lease.expiresAt}; this device's clock says ${now.toISOString()}.`,
    );
  }
  if (offer.lease === held.stored.latest?.lease) return accept(held);
  // Stops a rollback to a laxer policy.
  if (held.lease && compareLeases(lease, held.lease) <= 0) {
    return refuse(
      'older-lease',
      `Lease ${lease.keySet}/${lease.sequence} is older than lease ${held.lease.keySet}/${held.lease.sequence}, which this device holds.`,
    );
  }

  const latest = { keys: held.keys.bundle, lease: offer.lease };
  if (lease.policy === null)
    return accept({ ...held, lease, monitored: null, stored: { ...held.stored, latest } });
  const revision = offer.revision ?? held.stored.grant?.revision;
  if (revision === undefined)
    return refuse('missing-revision', 'The lease came without the revision that it names.');
  const grant = await grantFor(lease, revision, held.keys);
  if (!grant.ok) return grant;
  const stored = { ...held.stored, latest, grant: { ...latest, revision } };
  return accept({ ...held, lease, grant: grant.value, monitored: null, stored });
}

async function grantFor(lease: VerifiedLease, jws: string, keys: TrustedKeys): Promise<Checked<Grant>> {
  if (lease.policy === null) return refuse('digest-mismatch', 'The lease authorises no revision.');
  const revision = await verifyRevision(jws, keys.keySet, lease.policy);
  return revision.ok ? accept({ policy: lease.policy, lease, revision: revision.value }) : revision;
}
