import { deviceRoutes } from '@lockstep/protocol';
import { SILENCE_MS } from '@lockstep/model';
import type { Incident, Report } from '@lockstep/trust';
import { CompactSign, decodeJwt } from 'jose';
import { expect, test } from 'vitest';
import type { TestServer } from '../../support/server.js';
import { policy, publish, times } from '../admin.fixture.js';
import { enrolled, HELD, type TestDevice } from '../device.fixture.js';

const at = (offsetMs: number) => new Date(Date.now() + offsetMs).toISOString();
const incident = (code: string): Incident => ({
  kind: 'refusal',
  code,
  message: `because ${code}`,
  at: at(0),
});
const FINDING = {
  user: 'dev',
  file: '/f',
  scope: 'user',
  key: 'k',
  effect: 'blocked',
  lock: null,
  message: 'm',
} as const;

export function reportCases(server: () => TestServer) {
  const show = ({ id }: TestDevice) => server().client.call(deviceRoutes.show, { params: { id } });
  async function synced(team = 'reporting') {
    await publish(server(), policy('reporting'));
    const device = await enrolled(server(), { team });
    await device.sync();
    return device;
  }

  test('a device is unknown until it reports: polls are no evidence', async () => {
    const device = await synced();
    expect(await show(device)).toMatchObject({
      verdict: 'unknown',
      policy: null,
      assigned: { name: 'reporting' },
      reportedAt: null,
    });
    await device.report({ incidents: [incident('a'), incident('b')] });
    await device.report({ incidents: [incident('c')], findings: [FINDING] });
    expect(await show(device)).toMatchObject({
      verdict: 'compliant',
      doubts: [],
      locks: HELD,
      policy: device.trust.grant!.policy,
      lease: { sequence: device.trust.lease!.sequence },
      findings: [FINDING],
      incidents: [{ code: 'c' }, { code: 'b' }, { code: 'a' }],
    });
  });

  test.each<[string, (device: TestDevice) => Partial<Report>, string]>([
    ['clock is wrong', () => ({ madeAt: at(SILENCE_MS) }), 'unknown'],
    ['lease expired', ({ trust }) => ({ lease: { ...trust.lease!, expiresAt: at(-1) } }), 'held'],
    ['no lease', () => ({ lease: null }), 'held'],
    ['because older-lease', () => ({ refusal: incident('older-lease') }), 'held'],
  ])('the doubt "%s" makes a device unknown until a sound report', async (doubt, overrides, state) => {
    const device = await synced();
    await device.report(overrides(device));
    expect(await show(device)).toMatchObject({
      verdict: 'unknown',
      doubts: [expect.stringContaining(doubt)],
      locks: { domains: { state } },
    });
    await device.report();
    expect((await show(device)).verdict).toBe('compliant');
  });

  test('an unassigned device is unknown, and a broken lock outweighs a doubt', async () => {
    const device = await synced('nobody');
    await device.report();
    expect(await show(device)).toMatchObject({
      verdict: 'unknown',
      assigned: null,
      doubts: [expect.stringContaining('No policy in force matches its labels.')],
    });
    await device.report({ locks: { ...HELD, domains: { state: 'broken', basis: null, reason: 'open' } } });
    expect((await show(device)).verdict).toBe('non-compliant');
  });

  test('a report from the future counts from when it arrived', async () => {
    const device = await synced();
    await device.report({ madeAt: '9999-12-31T23:59:59Z' });
    expect(Date.parse((await show(device)).reportedAt!)).toBeLessThanOrEqual(Date.now());
  });

  test('a replayed, forged or foreign report is not stored, and holds up no other', async () => {
    const [device, other] = [await synced(), await synced()];
    const [first, second, third] = [await device.sign(), await device.sign(), await device.sign()];
    const bad = [
      await other.sign({ device: device.id }),
      await device.sign({ device: other.id }),
      `${third}\0`,
      'x',
    ];
    expect(await device.send(second, first, ...bad)).toEqual([
      'stored',
      'replayed',
      ...Array(4).fill('refused'),
    ]);
    expect((await times(4, () => device.send(third))).flat().sort()).toEqual([
      'replayed',
      'replayed',
      'replayed',
      'stored',
    ]);
    expect((await show(other)).reportedAt).toBeNull();
  });

  test('odd text, an ancient date and a deeply nested value in a report do no harm', async () => {
    const odd = 'a\0b\ud800';
    const device = await enrolled(server(), {}, odd);
    await device.report({ madeAt: '0000-01-01T00:00:00Z' });
    expect((await show(device)).verdict).toBe('unknown');
    await device.report({
      incidents: [incident(odd)],
      refusal: incident(odd),
      findings: [{ ...FINDING, file: odd, value: odd }],
    });
    expect(await show(device)).toMatchObject({
      hostname: 'a\uFFFDb\uFFFD',
      findings: [{ value: odd }],
      incidents: [{ code: odd }],
    });

    const payload = JSON.stringify(
      decodeJwt(await device.sign({ findings: [{ ...FINDING, value: 'DEEP' }] })),
    );
    const deep = await new CompactSign(
      Buffer.from(payload.replace('"DEEP"', '['.repeat(100_000) + ']'.repeat(100_000))),
    )
      .setProtectedHeader({ alg: 'EdDSA', typ: 'lockstep-report+jws' })
      .sign(device.key.key);
    expect(await device.send(deep)).toEqual(['stored']);
    expect((await show(device)).findings).toEqual([FINDING]);
  });
}
