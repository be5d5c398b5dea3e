import type { PolicyContent } from '@lockstep/model';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as trust from './index.js';

const NOW = new Date('2027-01-01T00:00:00Z');
const at = NOW.toISOString();
const newSigner = async () => trust.signerFor(await trust.generateKey());
const [root, nextRoot, key, nextKey] = await Promise.all([
  newSigner(),
  newSigner(),
  newSigner(),
  newSigner(),
]);
const anchor = { device: 'd1', root: root.id };

const contentOf = (name: string): PolicyContent => ({
  name,
  extends: null,
  match: {},
  priority: 0,
  hardening: 'none',
  settings: { sandbox: { enabled: true } },
  additions: [],
  tests: [],
});
const refOf = (name: string) => ({ name, revision: 1, digest: trust.digestOf(contentOf(name)) });
const revisionOf = (name: string) =>
  trust.signRevision({ revision: 1, author: 'admin', createdAt: at, content: contentOf(name) }, key);

async function keysOf(number: number, { by = root, rootChain = [] as string[], revoked = false } = {}) {
  const keys = [
    { key: key.publicKey, revokedAt: revoked ? at : null },
    { key: nextKey.publicKey, revokedAt: null },
  ];
  return { rootChain, keySet: await trust.signKeySet({ number, issuedAt: at, keys }, by) };
}

async function offerOf(keys: trust.KeyBundle, lease: Partial<trust.Lease>, by = key, name = 'a') {
  const base = { device: 'd1', keySet: 1, sequence: 1, issuedAt: at, expiresAt: '2027-01-08T00:00:00Z' };
  return {
    keys,
    lease: await trust.signLease({ ...base, policy: refOf(name), ...lease }, by),
    revision: await revisionOf(name),
  };
}

const keys = await keysOf(1);
const started = await trust.startTrust(keys, root.id);
if (!started.ok) throw new Error(started.message);
const consider = (held: trust.Trust, offer: trust.Offer) => trust.considerOffer(held, offer, 'd1', NOW);
const { trust: held } = await consider(started.value, await offerOf(keys, { sequence: 5 }));

describe('a revision to monitor', () => {
  const monitoring = async (name: string) => ({
    ...(await offerOf(keys, { sequence: 6, monitor: refOf('m') })),
    monitored: await revisionOf(name),
  });

  test('is kept beside the grant, through a renewal and a load, until a lease names none', async () => {
    const { trust: first } = await consider(held, await monitoring('m'));
    const { trust: renewed } = await consider(
      first,
      await offerOf(keys, { sequence: 7, monitor: refOf('m') }),
    );
    expect(await trust.loadTrust(renewed.stored, anchor)).toMatchObject({
      value: { grant: { policy: refOf('a') }, monitored: { policy: refOf('m') } },
    });
    expect((await consider(renewed, await offerOf(keys, { sequence: 8 }))).trust.monitored).toBeNull();
  });

  test('is refused unless the lease names it, and then holds back no policy', async () => {
    const { trust: after, refusal } = await consider(held, await monitoring('other'));
    expect(refusal?.code).toBe('digest-mismatch');
    expect(after).toMatchObject({ monitored: null, lease: { sequence: 6 } });
    const latest = { ...after.stored.latest!, monitored: await revisionOf('other') };
    expect((await trust.loadTrust({ ...after.stored, latest }, anchor)).ok).toBe(false);
  });
});

test('a thumbprint is that of RFC 7638', () => {
  // The example key of RFC 8037, appendix A.3.
  const x = '11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo';
  expect(trust.thumbprint({ kty: 'OKP', crv: 'Ed25519', x })).toBe(
    'kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k',
  );
});

test('no single changed character in an offer is accepted', async () => {
  const good = await offerOf(await keysOf(2), { keySet: 2 }, key, 'b');
  expect((await consider(held, good)).trust.grant?.policy.name).toBe('b');
  const part = fc.constantFrom('keySet', 'lease', 'revision');
  const letter = fc.constantFrom(...'AQgw09-_.='.split(''));
  await fc.assert(
    fc.asyncProperty(part, fc.nat(), fc.boolean(), letter, async (name, position, last, replacement) => {
      const text = name === 'keySet' ? good.keys.keySet : good[name];
      const index = last ? text.length - 1 : position % text.length;
      fc.pre(text[index] !== replacement);
      const changed = text.slice(0, index) + replacement + text.slice(index + 1);
      const offer =
        name === 'keySet'
          ? { ...good, keys: { rootChain: [], keySet: changed } }
          : { ...good, [name]: changed };
      const decision = await consider(held, offer);
      expect(decision.refusal).not.toBeNull();
      expect(decision.trust.grant).toBe(held.grant);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('a lease with no policy keeps the grant', async () => {
  const { keys: bundle, lease } = await offerOf(keys, { sequence: 6, policy: null });
  const { trust: after } = await consider(held, { keys: bundle, lease });
  expect(after.lease?.policy).toBeNull();
  expect(await trust.loadTrust(after.stored, anchor)).toMatchObject({
    value: { grant: { policy: refOf('a') } },
  });
});

test('a revision that the lease does not name is refused', async () => {
  const offer = { ...(await offerOf(keys, { sequence: 6 })), revision: await revisionOf('lax') };
  expect((await consider(held, offer)).refusal?.code).toBe('digest-mismatch');
});

describe('after a key is revoked', async () => {
  const revoked = await keysOf(2, { revoked: true });

  test('its lease is refused whatever the sequence, and the revocation is kept', async () => {
    const decision = await consider(held, await offerOf(revoked, { keySet: 2, sequence: 2 ** 52 }));
    expect(decision.refusal?.code).toBe('revoked-key');
    expect((await consider(decision.trust, await offerOf(keys, { sequence: 9 }))).refusal?.code).toBe(
      'older-key-set',
    );
    expect(await trust.loadTrust(decision.trust.stored, anchor)).toMatchObject({ ok: true });
  });

  test('its successor outranks a huge sequence, and may lease a revision that the old key signed', async () => {
    const stolen = await consider(held, await offerOf(keys, { sequence: 2 ** 52 }, key, 'lax'));
    const decision = await consider(
      stolen.trust,
      await offerOf(revoked, { keySet: 2, sequence: 1 }, nextKey),
    );
    expect(decision).toMatchObject({ refusal: null, trust: { grant: { policy: { name: 'a' } } } });
  });
});

test('a lease cannot claim a key set of the future', async () => {
  expect((await consider(held, await offerOf(keys, { keySet: 99 }))).refusal?.code).toBe('key-set-mismatch');
});

test('a new root needs the word of the old one, which then signs nothing', async () => {
  const unlinked = await offerOf(await keysOf(2, { by: nextRoot }), { keySet: 2 });
  expect((await consider(held, unlinked)).refusal?.code).toBe('root-mismatch');
  const selfMade = [await trust.signRootLink(nextRoot.publicKey, nextRoot)];
  const selfLinked = await offerOf(await keysOf(2, { by: nextRoot, rootChain: selfMade }), { keySet: 2 });
  expect((await consider(held, selfLinked)).refusal?.code).toBe('root-mismatch');

  const rootChain = [await trust.signRootLink(nextRoot.publicKey, root)];
  const rotated = await consider(
    held,
    await offerOf(await keysOf(2, { by: nextRoot, rootChain }), { keySet: 2 }),
  );
  expect(rotated.refusal).toBeNull();
  expect(await trust.loadTrust(rotated.trust.stored, anchor)).toMatchObject({
    value: { keys: { root: nextRoot.id } },
  });
  const byOldRoot = await offerOf(await keysOf(3), { keySet: 3 });
  expect((await consider(rotated.trust, byOldRoot)).refusal?.code).toBe('root-mismatch');
});

test('stored state is refused when pieced together from two good ones', async () => {
  const { trust: newer } = await consider(held, await offerOf(keys, { sequence: 6 }, key, 'b'));
  expect(await trust.loadTrust(newer.stored, anchor)).toMatchObject({ ok: true });
  for (const grant of [held.stored.grant, null]) {
    expect(await trust.loadTrust({ ...newer.stored, grant }, anchor)).toMatchObject({
      code: 'digest-mismatch',
    });
  }
});
