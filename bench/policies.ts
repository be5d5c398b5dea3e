// How each call on policies grows with their number, under the two-person rule: one parent, and a child for each team.
// Run: npx tsx bench/policies.ts [SIZE...]
import assert from 'node:assert/strict';
import {
  approvalRoutes,
  planRoutes,
  policyRoutes,
  policyStatusRoutes,
  type Approval,
  type PolicyUpload,
  type Publication,
  type Submitted,
} from '@lockstep/protocol';
import { everyPage } from '@lockstep/reporting';
import { stringify } from 'yaml';
import { independent, setRule } from '../test/server/people.fixture.js';
import { startPostgres } from '../test/support/postgres.js';
import { startServer } from '../test/support/server.js';
import { cpuMsBelow } from './processes.js';

/** For ten times the policies. Calls that are over sooner than `NOISE_MS` are not held to it. */
const [MOST_GROWTH, NOISE_MS] = [12, 200];
/** A publish takes at most 500 files. */
const FILES_AT_ONCE = 300;

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [30, 60, 300, 600];

const times = <T>(length: number, make: (n: number) => T): T[] => Array.from({ length }, (_, n) => make(n));

function policy(name: string, hosts: number, header: object): PolicyUpload {
  const allowedDomains = times(hosts, (n) => `host${n}.${name}.example.com`);
  const settings = { sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, allowedDomains } } };
  return { file: `${name}.yaml`, text: stringify({ name, ...header, settings }) };
}

const parent = (hosts: number): PolicyUpload => policy('base', hosts, {});
const team = (n: number, hosts = 5, label = 'team'): PolicyUpload =>
  policy(`team${n}`, hosts, { extends: 'base', match: { [label]: `t${n}` } });

function held(outcome: Submitted<unknown>): Approval {
  assert(!outcome.shipped, 'A change that loosens has shipped.');
  return outcome.approval;
}

function shipped<T>(outcome: Submitted<T>): T {
  assert(outcome.shipped, 'A change that only tightens waits.');
  return outcome.result;
}

const postgres = await startPostgres({ durable: true });
type Figure = { ms: number; cpuMs: number };
/** By call, then by size. */
const figures = new Map<string, Map<number, Figure>>();

async function measureAt(size: number): Promise<void> {
  const server = await startServer({ databaseUrl: await postgres.createDatabase() });
  const { client } = server;
  const publish = (policies: PolicyUpload[]): Promise<Submitted<Publication>> =>
    client.submit(policyRoutes.publish, { body: { policies } });
  const pending = (): Promise<Approval[]> =>
    everyPage((paging) => client.call(approvalRoutes.list, { query: { ...paging, state: 'pending' } }));

  async function time<T>(call: string, work: () => Promise<T>): Promise<T> {
    const [started, cpuBefore] = [performance.now(), cpuMsBelow(process.pid)];
    const result = await work();
    const figure = { ms: performance.now() - started, cpuMs: cpuMsBelow(process.pid) - cpuBefore };
    figures.set(call, (figures.get(call) ?? new Map<number, Figure>()).set(size, figure));
    return result;
  }

  async function publishFolder(files: PolicyUpload[]): Promise<void> {
    for (let first = 0; first < files.length; first += FILES_AT_ONCE)
      shipped(await publish(files.slice(first, first + FILES_AT_ONCE)));
  }

  try {
    const folder = [parent(20), ...times(size - 1, (n) => team(n))];
    await time('Publish a new folder', () => publishFolder(folder));
    const approver = (await independent(server, 'approver', 'approver')).client;
    const decide = (verb: 'approve' | 'deny', { id }: Approval): Promise<Approval> =>
      approver.call(approvalRoutes[verb], { params: { id }, body: {} });
    await setRule(client, true);

    await time('Publish it again, unchanged', () => publishFolder(folder));
    assert.equal((await time('List policies', () => client.call(policyRoutes.list, {}))).length, size);
    await time('List their statuses', () => client.call(policyStatusRoutes.list, {}));
    await time('Plan one child', () => client.call(planRoutes.plan, { body: { policies: [team(0, 4)] } }));
    shipped(await time('Tighten one child', () => publish([team(0, 4)])));
    const rollback = { params: { name: 'team0' }, body: { revision: 1 } };
    const back = held(await time('Roll it back', () => client.submit(policyRoutes.rollback, rollback)));
    await decide('approve', back);
    await time('Plan the parent', () => client.call(planRoutes.plan, { body: { policies: [parent(19)] } }));
    assert.equal(
      shipped(await time('Tighten the parent', () => publish([parent(19)]))).policies.length,
      size,
    );
    const deletion = { params: { name: 'team1' }, query: {} };
    await decide('deny', held(await time('Delete one', () => client.submit(policyRoutes.delete, deletion))));
    await decide('deny', held(await time('Change one match', () => publish([team(2, 5, 'unit')]))));

    const moved = times(size / 2, (n) => team(n, 5, 'unit'));
    const regrouping = held(await time('Change half of the matches', () => publish(moved)));
    assert.equal((await time('List that approval', pending)).length, 1);
    await server.restart();
    await client.call(policyRoutes.list, {});
    assert.equal((await time('List it after a restart', pending)).length, 1);
    await time('Approve it', () => decide('approve', regrouping));

    for (let n = 1; n < size / 2; n++) held(await publish([team(size + n)]));
    const last = held(await time('Ask for a new one, as half as many wait', () => publish([team(size)])));
    assert.equal((await time('List those approvals', pending)).length, size / 2);
    await time('Approve one of them', () => decide('approve', last));
    shipped(await time('Tighten one child meanwhile', () => publish([team(size - 2, 4)])));
  } finally {
    await server.remove();
  }
}

try {
  for (const size of sizes) await measureAt(size);
} finally {
  await postgres.stop();
}

console.log(
  `${'Milliseconds (processor time)'.padEnd(40)}${sizes.map((size) => `${size}`.padStart(16)).join('')}`,
);
for (const [call, bySize] of figures) {
  const cells = [...bySize.values()].map(({ ms, cpuMs }) => `${ms.toFixed(0)} (${cpuMs})`.padStart(16));
  const growths = [...bySize].flatMap(([size, { ms }]) => {
    const small = bySize.get(size / 10);
    return small ? { growth: ms / small.ms, ms } : [];
  });
  const missed = growths.some(({ growth, ms }) => growth > MOST_GROWTH && ms > NOISE_MS);
  const tenfold = growths.map(({ growth }) => `${growth.toFixed(1)}×`.padStart(8)).join('');
  console.log(`${call.padEnd(40)}${cells.join('')}${tenfold}${missed ? '  MISSED' : ''}`);
  if (missed) process.exitCode = 1;
}
console.log(`Target: at most ${MOST_GROWTH} times the time for ten times the policies.`);
