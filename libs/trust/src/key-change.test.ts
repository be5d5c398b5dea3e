import { expect, test } from 'vitest';
import { checkSuccession } from './key-change.js';
import { signKeySet, type KeySet } from './key-set.js';
import { firstEra, newSigner, nextEra, NOW } from './keys.fixture.js';
import { signLease, verifyLease } from './lease.js';

const first = await firstEra();
const held = await nextEra(first, { revoke: [first.signer.id], newRoot: await newSigner() });
const next = await nextEra(held);

test('a change names its new signing key and only the keys that it revokes', async () => {
  const { bundle, signer } = await nextEra(held, { revoke: [held.signer.id], newRoot: await newSigner() });
  expect(await checkSuccession(held.keys, bundle)).toMatchObject({
    ok: true,
    value: { signingKey: signer.id, revoked: [held.signer.id] },
  });
});

test.each<[string, string | undefined, (set: KeySet) => unknown]>([
  ['is as made', undefined, () => {}],
  ['is no newer', 'older-key-set', (set) => (set.number = held.keys.keySet.number)],
  ['drops a key', 'key-set-mismatch', (set) => set.keys.shift()],
  ['undoes a revocation', 'revoked-key', (set) => (set.keys[0]!.revokedAt = null)],
  ['leaves the old key active', 'key-set-mismatch', (set) => delete set.keys[1]!.retiredAt],
  [
    'lists an old key as the new one',
    'key-set-mismatch',
    (set) => (set.keys[2]!.key = held.signer.publicKey),
  ],
])('a key set that %s', async (_, code, edit) => {
  const keySet = structuredClone(next.keys.keySet);
  edit(keySet);
  const bundle = { ...next.bundle, keySet: await signKeySet(keySet, held.root) };
  expect(((await checkSuccession(held.keys, bundle)) as any).code).toBe(code);
});

test('a change by a former root, or one that drops a root link, is refused', async () => {
  for (const bundle of [(await nextEra(first)).bundle, { ...next.bundle, rootChain: [] }]) {
    expect(await checkSuccession(held.keys, bundle)).toMatchObject({ code: 'root-mismatch' });
  }
});

test('only the active key signs a lease', async () => {
  const { keySet } = next.keys;
  const time = NOW.toISOString();
  const lease = {
    device: 'd',
    keySet: keySet.number,
    sequence: 1,
    issuedAt: time,
    expiresAt: time,
    policy: null,
  };
  const codes = [];
  for (const { signer } of [first, held, next]) {
    codes.push(((await verifyLease(await signLease(lease, signer), keySet, 'd')) as any).code);
  }
  expect(codes).toEqual(['revoked-key', 'retired-key', undefined]);
});
