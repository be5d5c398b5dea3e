// The list of signing keys, which the root key signs, and the chain of links from one root key to the next.
import * as z from 'zod';
import {
  accept,
  counterSchema,
  embeddedKey,
  openDocument,
  refuse,
  signDocument,
  timeSchema,
  type Checked,
  type DocumentKind,
  type KeyChoice,
  type Verified,
} from './document.js';
import { publicKeySchema, thumbprint, type PublicKey, type Signer } from './keys.js';
import { MAX_BYTES, MAX_ROOT_LINKS } from './limits.js';

const keySetSchema = z.object({
  number: counterSchema,
  issuedAt: timeSchema,
  /** A retired or revoked key stays listed: it signs no lease, but revisions that it signed keep their provenance. */
  keys: z.array(
    z.object({ key: publicKeySchema, retiredAt: timeSchema.optional(), revokedAt: timeSchema.nullable() }),
  ),
});
export type KeySet = z.infer<typeof keySetSchema>;

const KEY_SET: DocumentKind<KeySet> = {
  name: 'key set',
  typ: 'lockstep-key-set+jws',
  maxBytes: MAX_BYTES.keySet,
  schema: keySetSchema,
  embedsKey: true,
};

/** A root key's signed statement of which key succeeds it. */
const ROOT_LINK: DocumentKind<{ next: PublicKey }> = {
  name: 'root link',
  typ: 'lockstep-root-link+jws',
  maxBytes: MAX_BYTES.rootLink,
  schema: z.object({ next: publicKeySchema }),
  embedsKey: true,
};

/** A signed key set, with every change of root that led to its signer, oldest first. */
export const keyBundleSchema = z.object({
  rootChain: z.array(z.string()).max(MAX_ROOT_LINKS),
  keySet: z.string(),
});
export type KeyBundle = z.infer<typeof keyBundleSchema>;

export interface TrustedKeys {
  /** The thumbprint of the root that signed the key set. */
  root: string;
  keySet: Verified<KeySet>;
  /** The key set as received, with only those links that lead from the pinned root. */
  bundle: KeyBundle;
}

export function signKeySet(keySet: KeySet, root: Signer): Promise<string> {
  return signDocument(KEY_SET, keySet, root);
}

export function signRootLink(next: PublicKey, oldRoot: Signer): Promise<string> {
  return signDocument(ROOT_LINK, { next }, oldRoot);
}

/** Follows the chain from the root with the thumbprint `pinned`, and verifies the key set with the root it ends on. */
export async function verifyKeyBundle(bundle: KeyBundle, pinned: string): Promise<Checked<TrustedKeys>> {
  let root = pinned;
  const followed: string[] = [];
  for (const jws of bundle.rootChain) {
    const link = await openDocument(ROOT_LINK, jws, embeddedKey);
    if (!link.ok) return link;
    // A link signed by any other root is older than the pinned root, so this reader skips it.
    if (link.value.keyId !== root) continue;
    root = thumbprint(link.value.payload.next);
    followed.push(jws);
  }
  const opened = await openDocument(KEY_SET, bundle.keySet, embeddedKey);
  if (!opened.ok) return opened;
  // Stops an impostor server, and a retired root.
  if (opened.value.keyId !== root) {
    return refuse(
      'root-mismatch',
      `The key set is signed by the root key ${opened.value.keyId}, which does not match the pinned root ${root}.`,
    );
  }
  return accept({
    root,
    keySet: opened.value.payload,
    bundle: { rootChain: followed, keySet: bundle.keySet },
  });
}

/** The root that a bundle says it starts from. Nothing vouches for it. */
export async function firstRootOf({ rootChain: [link], keySet }: KeyBundle): Promise<Checked<string>> {
  const opened = await (link === undefined
    ? openDocument(KEY_SET, keySet, embeddedKey)
    : openDocument(ROOT_LINK, link, embeddedKey));
  return opened.ok ? accept(opened.value.keyId) : opened;
}

/**
 * Chooses the key set's key that the header names. Of keys that are out of use, `accept` takes all, `unrevoked` those
 * that were only retired, and `refuse` none.
 */
export function listedKey(
  keySet: Verified<KeySet>,
  name: string,
  outOfUse: 'accept' | 'unrevoked' | 'refuse',
): KeyChoice {
  return ({ kid }) => {
    const entry = keySet.keys.find(({ key }) => thumbprint(key) === kid);
    if (!entry)
      return refuse('unknown-key', `The ${name} is signed by an unknown key: it is not in the key set.`);
    if (entry.revokedAt !== null && outOfUse !== 'accept') {
      return refuse('revoked-key', `The ${name} is signed by a key that was revoked at ${entry.revokedAt}.`);
    }
    if (entry.retiredAt !== undefined && outOfUse === 'refuse') {
      return refuse('retired-key', `The ${name} is signed by a key that was retired at ${entry.retiredAt}.`);
    }
    return accept(entry.key);
  };
}
