// How one key set follows another. The server and the holder of an exported root sign a change in the same way.
import {
  keyBundleSchema,
  signKeySet,
  signRootLink,
  verifyKeyBundle,
  type KeyBundle,
  type KeySet,
  type TrustedKeys,
} from './key-set.js';
import { thumbprint, type PublicKey, type Signer } from './keys.js';
import { nextNumber } from './lease.js';
import { MAX_ROOT_LINKS } from './limits.js';
import { accept, refuse, type Checked } from './document.js';

type Entry = KeySet['keys'][number];

export interface KeyChange {
  /** Always a new key. Reusing one could bring back a key whose revocation was lost in a restore. */
  signingKey: PublicKey;
  /** Thumbprints. */
  revoke: readonly string[];
  newRoot?: Signer | undefined;
}

export function keyStateOf({ retiredAt, revokedAt }: Entry): 'active' | 'retired' | 'revoked' {
  if (revokedAt !== null) return 'revoked';
  return retiredAt === undefined ? 'active' : 'retired';
}

/** `rootChain` is the whole chain that leads to `root`. */
export async function signKeyChange(
  { keySet, rootChain }: { keySet: KeySet; rootChain: string[] },
  { signingKey, revoke, newRoot }: KeyChange,
  root: Signer,
  now: Date,
): Promise<KeyBundle> {
  const issuedAt = now.toISOString();
  const earlier = keySet.keys.map(({ key, retiredAt, revokedAt }) => ({
    key,
    retiredAt: retiredAt ?? issuedAt,
    revokedAt: revokedAt ?? (revoke.includes(thumbprint(key)) ? issuedAt : null),
  }));
  const keys = [...earlier, { key: signingKey, revokedAt: null }];
  return {
    rootChain: newRoot ? [...rootChain, await signRootLink(newRoot.publicKey, root)] : rootChain,
    keySet: await signKeySet({ number: nextNumber(keySet.number, now), issuedAt, keys }, newRoot ?? root),
  };
}

export interface Succession {
  keys: TrustedKeys;
  /** Thumbprints: the new signing key, and the keys that this change revokes. */
  signingKey: string;
  revoked: string[];
}

/** Whether every device that can follow `held`, whose bundle has the whole chain, can follow `bundle` too. */
export async function checkSuccession(held: TrustedKeys, bundle: KeyBundle): Promise<Checked<Succession>> {
  if (!keyBundleSchema.safeParse(bundle).success) {
    return refuse('too-large', `Devices follow at most ${MAX_ROOT_LINKS} changes of root.`);
  }
  const next = await verifyKeyBundle(bundle, held.root);
  if (!next.ok) return next;
  // Stops a chain that would strand old enrolment tokens, or devices that are offline.
  const heldChain = held.bundle.rootChain;
  const added = await verifyKeyBundle(
    { ...bundle, rootChain: bundle.rootChain.slice(heldChain.length) },
    held.root,
  );
  const wholeChain = added.ok ? [...heldChain, ...added.value.bundle.rootChain] : null;
  if (wholeChain?.join() !== bundle.rootChain.join()) {
    return refuse('root-mismatch', 'The root chain does not continue the present one.');
  }
  const { number, keys } = next.value.keySet;
  if (number <= held.keySet.number) {
    return refuse('older-key-set', `Key set ${number} is not newer than key set ${held.keySet.number}.`);
  }

  const revoked: string[] = [];
  for (const [index, before] of held.keySet.keys.entries()) {
    const [id, after] = [thumbprint(before.key), keys[index]];
    // Stops a change from orphaning revisions, or from undoing a revocation.
    if (!after || thumbprint(after.key) !== id || keyStateOf(after) === 'active') {
      return refuse('key-set-mismatch', `The key set must list ${id} in its place, as retired or revoked.`);
    }
    if (before.revokedAt !== null && after.revokedAt !== before.revokedAt) {
      return refuse('revoked-key', `The key set changes the revocation of ${id}.`);
    }
    if (after.revokedAt !== before.revokedAt) revoked.push(id);
  }
  const [fresh, ...more] = keys.slice(held.keySet.keys.length);
  const isNew = fresh && held.keySet.keys.every(({ key }) => key.x !== fresh.key.x);
  if (!isNew || more.length > 0 || keyStateOf(fresh) !== 'active') {
    return refuse('key-set-mismatch', 'The key set must add exactly one new signing key.');
  }
  return accept({ keys: { ...next.value, bundle }, signingKey: thumbprint(fresh.key), revoked });
}
