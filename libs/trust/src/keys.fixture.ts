import { signKeyChange } from './key-change.js';
import { signKeySet, type KeyBundle } from './key-set.js';
import { generateKey, signerFor, type Signer } from './keys.js';
import { openStatementKeys } from './statement.js';

export const NOW = new Date('2026-03-01T00:00:00Z');
export const newSigner = async () => signerFor(await generateKey());

async function era(root: Signer, signer: Signer, bundle: KeyBundle) {
  const keys = await openStatementKeys(bundle);
  if (!keys.ok) throw new Error(keys.message);
  return { root, signer, bundle, keys: keys.value };
}
export type Era = Awaited<ReturnType<typeof era>>;

export async function firstEra() {
  const [root, signer] = [await newSigner(), await newSigner()];
  const keys = [{ key: signer.publicKey, revokedAt: null }];
  return era(root, signer, {
    rootChain: [],
    keySet: await signKeySet({ number: 1, issuedAt: NOW.toISOString(), keys }, root),
  });
}

export async function nextEra(
  { root, keys, bundle }: Era,
  { revoke = [] as string[], newRoot = undefined as Signer | undefined } = {},
) {
  const signer = await newSigner();
  const change = { signingKey: signer.publicKey, revoke, newRoot };
  return era(
    newRoot ?? root,
    signer,
    await signKeyChange({ keySet: keys.keySet, rootChain: bundle.rootChain }, change, root, NOW),
  );
}
