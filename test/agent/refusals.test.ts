import { existsSync, rmSync } from 'node:fs';
import { generateKey, signerFor } from '@lockstep/trust';
import { CompactSign } from 'jose';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { decodePayload, startAuthority, type Authority } from '../support/authority.js';
import { scratchDevice, STATE_FOLDER } from '../support/device.js';

const TIGHT = { sandbox: { enabled: true } };
const LAX = { sandbox: { enabled: false } };
const encode = (value: unknown) => Buffer.from(JSON.stringify(value)).toString('base64url');

async function enrolledDevice() {
  const authority = await startAuthority();
  const device = scratchDevice();
  await authority.publish(TIGHT);
  await device.enroll(authority);
  return { authority, device, remove: () => authority.stop().then(() => device.remove()) };
}

describe('offered a laxer policy', () => {
  let world: Awaited<ReturnType<typeof enrolledDevice>>;
  beforeAll(async () => {
    world = await enrolledDevice();
    await world.authority.publish(LAX);
  });
  afterAll(() => world.remove());

  const withLease = async (authority: Authority, change: (lease: string) => string | Promise<string>) => {
    const offer = await authority.offer();
    return { ...offer, lease: await change(offer.lease) };
  };
  const changeByte = (jws: string, from: string, to: string) => {
    const [header, , signature] = jws.split('.');
    return [header, encode(JSON.parse(JSON.stringify(decodePayload(jws)).replace(from, to))), signature].join(
      '.',
    );
  };

  const cases: [string, string, RegExp, (authority: Authority) => Promise<object>][] = [
    [
      'a changed byte in the lease',
      'bad-signature',
      /lease's signature/,
      (a) => withLease(a, (lease) => changeByte(lease, '"test"', '"tesu"')),
    ],
    [
      'an unknown key',
      'unknown-key',
      /unknown key/,
      async (a) => a.offer({}, await signerFor(await generateKey())),
    ],
    [
      'a changed byte in the revision',
      'bad-signature',
      /revision's signature/,
      async (a) => {
        const offer = await a.offer();
        return { ...offer, revision: changeByte(offer.revision!, '"admin"', '"admix"') };
      },
    ],
    [
      'alg: none',
      'wrong-algorithm',
      /EdDSA/,
      (a) =>
        withLease(
          a,
          (lease) =>
            `${encode({ alg: 'none', typ: 'lockstep-lease+jws', kid: a.signer.id })}.${lease.split('.')[1]}.`,
        ),
    ],
    [
      'a wrong typ',
      'wrong-type',
      /type lockstep-lease/,
      (a) =>
        withLease(a, (lease) =>
          new CompactSign(Buffer.from(JSON.stringify(decodePayload(lease))))
            .setProtectedHeader({ alg: 'EdDSA', typ: 'lockstep-revision+jws', kid: a.signer.id })
            .sign(a.signer.key),
        ),
    ],
    ['an older lease', 'older-lease', /older than lease/, (a) => a.offer({ sequence: 1 })],
    ["another device's lease", 'wrong-device', /another device/, (a) => a.offer({ device: 'other' })],
    [
      'an expired lease',
      'expired-lease',
      /expired at 2020/,
      (a) => a.offer({ expiresAt: '2020-01-01T00:00:00Z' }),
    ],
    [
      'an older key set',
      'older-key-set',
      /older than key set/,
      async (a) => ({ ...(await a.offer()), keys: { rootChain: [], keySet: await a.keySetOf(9) } }),
    ],
    [
      'a feature that it lacks',
      'unsupported-feature',
      /lacks \(teleport\)/,
      (a) => a.offer({ requires: ['teleport'] }),
    ],
    [
      'an oversized reply',
      'too-large',
      /over the limit/,
      async (a) => ({ ...(await a.offer()), padding: 'x'.repeat(9 << 20) }),
    ],
  ];

  test.each(cases)(
    'with %s, the agent refuses, keeps its policy and says why',
    async (_, code, why, make) => {
      const { authority, device } = world;
      authority.script({ offer: await make(authority) });
      const result = await device.agent(['sync', '--json']);
      expect(result.code).toBe(1);
      expect(result.json.error).toEqual({ code, message: expect.stringMatching(why) });
      expect(device.installed()).toEqual(TIGHT);
      expect(authority.reports.at(-1)).toMatchObject({ policy: { revision: 1 }, refusal: { code } });
    },
  );

  test('with nothing wrong, it installs that policy and the refusal ends', async () => {
    const { authority, device } = world;
    expect((await device.agent(['status'])).stdout).toContain('was refused');
    authority.script({ offer: await authority.offer() });
    expect((await device.agent(['sync'])).code).toBe(0);
    expect(device.installed()).toEqual(LAX);
    expect(authority.reports.at(-1)).toMatchObject({ policy: { revision: 2 }, refusal: null });
  });
});

test('a server whose root does not match the token is refused before anything is stored', async () => {
  const [real, impostor, device] = [await startAuthority(), await startAuthority(), scratchDevice()];
  onTestFinished(async () => {
    await Promise.all([real.stop(), impostor.stop()]);
    device.remove();
  });
  const result = await device.agent(['enroll', '--server', impostor.url, '--token', real.token, '--json']);
  expect(result).toMatchObject({ code: 1, json: { error: { code: 'root-mismatch' } } });
  expect(existsSync(device.path(STATE_FOLDER))).toBe(false);
  expect(await device.enroll(real)).toHaveProperty('device');
});

describe('a tampered state file', () => {
  const [PUBLIC, PRIVATE] = [`${STATE_FOLDER}/public/trust.json`, `${STATE_FOLDER}/private/trust.json`];
  const tamper = (device: ReturnType<typeof scratchDevice>, file: string) => {
    const stored = JSON.parse(device.read(file));
    const [header, , signature] = stored.grant.revision.split('.');
    const revision = decodePayload(stored.grant.revision);
    revision.content.settings = LAX;
    device.write(file, {
      ...stored,
      grant: { ...stored.grant, revision: [header, encode(revision), signature].join('.') },
    });
  };

  test('is refused, and restored from the private copy with no server', async () => {
    const { authority, device, remove } = await enrolledDevice();
    onTestFinished(remove);
    await authority.stop();
    tamper(device, PUBLIC);
    const status = await device.agent(['status', '--json']);
    expect(status).toMatchObject({ code: 1, json: { policy: null } });
    expect(status.json.doubts[0]).toMatch(/tampered.*signature/);

    expect((await device.agent(['sync'])).stderr).toMatch(/tampering: .*trust.json was edited/);
    expect((await device.agent(['status', '--json'])).json.policy).toMatchObject({ revision: 1 });
    expect(device.installed()).toEqual(TIGHT);
  });

  test('with no good copy left, leaves the managed file alone until the server sends it again', async () => {
    const { authority, device, remove } = await enrolledDevice();
    onTestFinished(remove);
    await authority.stop();
    tamper(device, PRIVATE);
    rmSync(device.path(PUBLIC));
    expect((await device.agent(['sync'])).stderr).toMatch(/tampered.*signature/);
    expect(device.installed()).toEqual(TIGHT);

    await authority.resume();
    expect((await device.agent(['sync', '--json'])).json.policy).toMatchObject({ revision: 1 });
    expect(authority.reports.flatMap(({ incidents }) => incidents)).toMatchObject([
      { code: 'state-tampered' },
    ]);
  });
});
