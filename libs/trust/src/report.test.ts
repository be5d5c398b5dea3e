import { mapLocks } from '@lockstep/model';
import { expect, test } from 'vitest';
import { generateKey, signerFor } from './keys.js';
import { packReport, signReport, States, statesNamedBy, verifyReport, type Report } from './report.js';

const signer = await signerFor(await generateKey());
const device = { id: 'd1', publicKey: signer.publicKey };
const EARLIER = '2026-01-01T00:00:00.000Z';

function reportAt(at: string, digest = 'a'.repeat(64)): Report {
  return {
    device: device.id,
    counter: Date.parse(at),
    madeAt: at,
    scannedAt: at,
    machine: { hostname: 'laptop', platform: 'linux', agentVersion: '1' },
    lease: null,
    policy: { name: 'base', revision: 1, digest },
    installedHash: digest,
    refusal: null,
    incidents: [],
    locks: mapLocks(() => ({ state: 'held', basis: 'enforced', reason: 'It is set.' })),
    findings: [
      { user: 'a', file: '/f', scope: 'user', key: 'k', effect: 'blocked', lock: null, message: '\0 \ud800' },
    ],
    survey: null,
    features: [],
    proofs: [
      {
        runtime: 'claude-code',
        version: null,
        digest: 'a'.repeat(64),
        ranAt: at,
        result: 'not-proved',
        reason: 'One probe did not run.',
        locks: mapLocks((name) =>
          name === 'domains'
            ? { result: 'not-proved', provedAt: EARLIER }
            : { result: 'proved', provedAt: at },
        ),
      },
    ],
  };
}

const report = reportAt('2026-02-01T00:00:00.000Z');

test('a report reads the same whether it names its states or carries them', async () => {
  const { signed, states } = await packReport(report, signer);
  const whole = { ok: true, value: report };
  expect(await verifyReport(signed, device, new States(states.values()))).toEqual(whole);
  expect(await verifyReport(await signReport(report, signer), device)).toEqual(whole);
  expect(statesNamedBy(signed)).toEqual([...states.keys()]);
});

test('neither time, nor a repeated proof, nor a new revision changes a state', async () => {
  const later = await packReport(reportAt('2026-02-02T00:00:00.000Z', 'b'.repeat(64)), signer);
  expect(later.states).toEqual((await packReport(report, signer)).states);
});

test('a report is refused when any one of its states is missing or altered', async () => {
  const { signed, states } = await packReport(report, signer);
  for (const text of states.values()) {
    const altered = [...states.values()].map((each) => (each === text ? `${each} ` : each));
    expect(await verifyReport(signed, device, new States(altered))).toMatchObject({
      ok: false,
      message: expect.stringContaining('names a state that is missing'),
    });
  }
});
