import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mapLocks, type Finding, type LockState } from '@lockstep/model';
import { generateKey, packReport, signerFor, signReport, statesNamedBy, type Report } from '@lockstep/trust';
import { expect, onTestFinished, test } from 'vitest';
import { enqueue, keepWithinLimit, openQueued, queuedReports } from './queue.js';

const BLOCK = 4096;
const AT = '2030-01-01T00:00:00.000Z';
const reporter = { id: 'd', signer: await signerFor(await generateKey()) };
const STATES: Record<string, LockState> = { h: 'held', b: 'broken', u: 'unavailable' };
const FINDING: Finding = {
  user: 'dev',
  file: '/home/dev/.claude/settings.json',
  scope: 'user',
  key: 'sandbox.excludedCommands',
  effect: 'widens',
  lock: 'sandbox',
  message: 'x'.repeat(400),
};

/** Queues one report for each letter, under a limit in blocks, and opens what is left. */
async function flood(letters: string, blocks: number, findings = 0, sign = packReport) {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [previous, letter] of letters.split('').entries()) {
    const report = {
      device: 'd',
      counter: previous + 1,
      previous,
      madeAt: AT,
      scannedAt: AT,
      machine: { hostname: 'laptop', platform: 'linux' as const, agentVersion: '1' },
      lease: null,
      policy: null,
      installedHash: null,
      refusal: null,
      incidents: [],
      locks: mapLocks(() => ({ state: STATES[letter]!, basis: null, reason: `step ${previous}` })),
      findings: Array<Finding>(findings).fill({ ...FINDING, value: previous }),
      survey: {
        sandbox: { state: 'available' as const },
        clients: [],
        shadowedBy: [],
        outside: [],
        accounts: 1,
        projects: 0,
        omittedFindings: 0,
      },
    };
    const packed = await sign(report, reporter.signer);
    enqueue(folder, report.counter, packed);
    await keepWithinLimit(folder, reporter, [...packed.states.keys()], blocks * BLOCK);
    const sizes = readdirSync(folder).map((name) => statSync(join(folder, name)).size);
    expect(sizes.reduce((sum, size) => sum + Math.ceil(size / BLOCK), 0)).toBeLessThanOrEqual(blocks);
  }
  const kept = (await Promise.all(
    queuedReports(folder).map((each) => openQueued(folder, each, reporter)),
  )) as Report[];
  return { folder, kept, counters: kept.map(({ counter }) => counter) };
}

test('a queue within its limit keeps every report whole', async () => {
  const { kept } = await flood('hbh', 100, 50);
  expect(kept.map(({ findings }) => findings.length)).toEqual([50, 50, 50]);
});

const carrying: typeof packReport = async (report, signer) => ({
  signed: await signReport(report, signer),
  states: new Map(),
});

test.each([
  ['name', packReport],
  ['carry', carrying],
])('a flood of large reports that %s their states costs old findings, and no report', async (_, sign) => {
  const letters = 'hbhhhbhbhhhhhhhhhhhh';
  const { kept } = await flood(letters, 40, 50, sign);
  expect(kept.map(({ previous, locks }) => [previous, locks.sandbox.state])).toEqual(
    letters.split('').map((letter, index) => [index, STATES[letter]]),
  );
  expect(kept[1]).toMatchObject({ findings: [FINDING], survey: { omittedFindings: 49 } });
  expect(kept.at(-1)!.findings).toHaveLength(50);
});

test('a flood of repeats drops no change of state', async () => {
  const { counters } = await flood(`hbhbh${'h'.repeat(40)}`, 13);
  expect(counters.slice(0, 5)).toEqual([1, 2, 3, 4, 5]);
  expect(counters.length).toBeLessThanOrEqual(10);
});

test('a flood of changes keeps the first of each state and the newest, and drops recoveries before lapses', async () => {
  const { kept, counters } = await flood(`hu${'hb'.repeat(30)}h`, 13);
  expect([counters.slice(0, 3), counters.at(-1)]).toEqual([[1, 2, 4], 63]);
  expect(kept.filter(({ locks }) => locks.sandbox.state === 'broken').length).toBeGreaterThan(1);
});

test('a file that the device did not sign is never signed again', async () => {
  const { folder } = await flood('hb', 100, 50);
  const [first, second] = queuedReports(folder).map(({ path }) => readFileSync(path, 'utf8').split('.'));
  writeFileSync(join(folder, '1.jws'), [first![0], second![1], first![2]].join('.'));
  await keepWithinLimit(folder, reporter, [], 10 * BLOCK);
  expect(queuedReports(folder).map(({ counter }) => counter)).toEqual([2]);
});

test('a state stays while a queued report names it or it is current, and no longer', async () => {
  const { folder } = await flood('hb', 100, 1);
  const stateFiles = () => readdirSync(folder).filter((name) => name.endsWith('.state'));
  const current = statesNamedBy(readFileSync(join(folder, '2.jws'), 'utf8'));
  rmSync(join(folder, '2.jws'));
  await keepWithinLimit(folder, reporter, current);
  expect(stateFiles()).toHaveLength(5);
  rmSync(join(folder, '1.jws'));
  await keepWithinLimit(folder, reporter, current);
  expect(stateFiles().sort()).toEqual(current.map((hash) => `${hash}.state`).sort());
});
