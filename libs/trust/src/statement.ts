// What a server states for a reader who has no server to ask: an audit checkpoint, or a bundle's manifest.
import {
  accept,
  openDocument,
  signDocument,
  type Checked,
  type DocumentKind,
  type Verified,
} from './document.js';
import { firstRootOf, listedKey, verifyKeyBundle, type KeyBundle, type TrustedKeys } from './key-set.js';
import type { Signer } from './keys.js';

/** Each kind has a `typ` of its own, as `lockstep-NAME+jws`. Its schema is given the payload with `format` and `requires`. */
export type StatementKind<T> = Omit<DocumentKind<T>, 'embedsKey'>;

export interface Statement<T> {
  payload: Verified<T>;
  /** The signing key's thumbprint. */
  keyId: string;
}

/** Ship the signer's key bundle beside the statement. */
export function signStatement<T extends object>(
  kind: StatementKind<T>,
  payload: T,
  signer: Signer,
): Promise<string> {
  return signDocument(kind, payload, signer);
}

/**
 * Verifies the keys that came with a statement. `pinned` is the thumbprint of any root in their chain. Without it
 * they only agree with themselves, and anyone could have made them: show the reader `root`, to compare.
 */
export async function openStatementKeys(bundle: KeyBundle, pinned?: string): Promise<Checked<TrustedKeys>> {
  const root = pinned === undefined ? await firstRootOf(bundle) : accept(pinned);
  return root.ok ? verifyKeyBundle(bundle, root.value) : root;
}

/**
 * A key that was rotated out still vouches for what it signed. A revoked one is refused with `revoked-key` whatever
 * date the statement bears, since a thief can write any date.
 */
export async function verifyStatement<T>(
  kind: StatementKind<T>,
  jws: string,
  keys: TrustedKeys,
): Promise<Checked<Statement<T>>> {
  const opened = await openDocument(kind, jws, listedKey(keys.keySet, kind.name, 'unrevoked'));
  return opened.ok ? accept({ payload: opened.value.payload, keyId: opened.value.keyId }) : opened;
}
