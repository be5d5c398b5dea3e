import { readFileSync, writeFileSync } from 'node:fs';
import {
  approvalRoutes,
  deviceRoutes,
  enrollmentRoutes,
  exceptionRoutes,
  keyRoutes,
  peopleRoutes,
  policyRoutes,
  rolloutRoutes,
  serverRoutes,
  tokenRoutes,
  type PolicyUpload,
  type Role,
  type Submitted,
  type Waiting,
} from '@lockstep/protocol';
import { DataSource } from 'typeorm';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ClosedRequests1798869800000 } from '../../apps/server/src/platform/database/migrations/1798869800000-closed-requests.js';
import { DATABASE_OPTIONS } from '../../apps/server/src/platform/database/schema.js';
import { migratedDatabase } from '../support/databases.js';
import { sql } from '../support/postgres.js';
import { lockstep, scratch } from '../support/programs.js';
import { startServer, type TestServer } from '../support/server.js';
import { actionsOn, auditOf, history, outcome, times } from './admin.fixture.js';
import { enrolled, TestDevice } from './device.fixture.js';
import { holding, independent, invited, setRule, type Someone } from './people.fixture.js';

let databaseUrl: string;
let server: TestServer;
let replica: TestServer;
let writer: Someone;
let writerAsApprover: Someone;
let checker: Someone;
let unclaimed: Someone;

const PUBLIC_URL = 'https://lockstep.example.com';
const [ONE, TWO, THREE] = ['one.example.com', 'two.example.com', 'three.example.com'];

function allowing(
  name: string,
  allowedDomains: string[],
  header: object = {},
  more: object = {},
): PolicyUpload {
  const settings = {
    sandbox: { enabled: true, network: { allowManagedDomainsOnly: true, allowedDomains } },
    ...more,
  };
  return { file: `${name}.json`, text: JSON.stringify({ name, match: { team: name }, ...header, settings }) };
}

const propose = (policies: PolicyUpload[], options: object = {}, by: Pick<Someone, 'client'> = writer) =>
  by.client.submit(policyRoutes.publish, { body: { policies, ...options } });

async function waiting(submitted: Promise<Submitted<unknown>>): Promise<Waiting> {
  const result = await submitted;
  expect(result.shipped).toBe(false);
  return result as Waiting;
}

const decide = (
  verb: 'approve' | 'deny' | 'withdraw',
  { approval }: Waiting,
  by: Pick<Someone, 'client'> = checker,
) => by.client.call(approvalRoutes[verb], { params: { id: approval.id }, body: {} });
const stateOf = async ({ approval }: Waiting) =>
  (await checker.client.call(approvalRoutes.show, { params: { id: approval.id } })).state;
const establish = async (...policies: PolicyUpload[]) => decide('approve', await waiting(propose(policies)));
const revisions = async (name: string) => (await history(server, name)).length;
const relabel = (id: string, set: Record<string, string>) =>
  server.client.submit(deviceRoutes.label, { params: { id }, body: { set } });

async function deviceOf(team: string) {
  const device = await enrolled(server);
  await decide('approve', await waiting(relabel(device.id, { team })));
  return device;
}

beforeAll(async () => {
  databaseUrl = await migratedDatabase();
  const env = { LOCKSTEP_PUBLIC_URL: PUBLIC_URL };
  [server, replica] = await Promise.all([startServer({ databaseUrl }), startServer({ databaseUrl, env })]);
});
afterAll(() => Promise.all([server?.remove(), replica?.remove()]));

test('the rule is off at first, and goes on once somebody else could approve', async () => {
  writer = await independent(server, 'writer', 'author');
  unclaimed = await invited(server, 'unclaimed', 'approver');
  expect((await propose([allowing('early', [ONE])])).shipped).toBe(true);
  expect(await outcome(setRule(server.client, true))).toBe('409 no-second-person');

  checker = await independent(server, 'checker', 'approver');
  writerAsApprover = await independent(server, 'Writer', 'approver');
  expect(await outcome(server.client.call(keyRoutes.exportRoot, {}))).toBe('ok');
  const { stdout } = await lockstep(['settings', 'set', 'twoPersonRule', 'on'], { env: server.env });
  expect(stdout).toBe('twoPersonRule is on.\n');
});

test('no admin can export the root key while the rule is on', async () => {
  expect(await outcome(replica.client.call(keyRoutes.exportRoot, {}))).toBe('409 two-person-rule-on');
});

test('a widening publish says that it has not shipped, and ships once another person approves', async () => {
  const folder = scratch();
  onTestFinished(() => folder.remove());
  const file = `${folder.path}/early.json`;
  writeFileSync(file, allowing('early', [ONE, TWO]).text);
  const device = await deviceOf('early');
  await device.sync();

  const text = await lockstep(['policy', 'publish', file], { env: writer.env });
  expect([text.code, text.stdout]).toEqual([0, expect.stringMatching(/^NOT shipped:[^]*two\.example\.com/)]);
  const { code, json } = await lockstep(['policy', 'publish', file, '--json'], { env: writer.env });
  expect([code, json]).toMatchObject([0, { shipped: false, approval: { state: 'pending' } }]);
  const { id, binding } = json.approval;
  expect(text.stdout).toContain(`lockstep approvals approve ${id}`);
  expect(await device.ask()).toBeNull();
  expect((await lockstep(['approvals', 'list', '--json'], { env: checker.env })).json).toMatchObject([
    { id },
  ]);
  expect((await lockstep(['approvals', 'show', id], { env: checker.env })).stdout).toContain(
    '  | {"name":"early"',
  );

  expect(await outcome(decide('approve', json, writer))).toBe('403 forbidden');
  expect(await outcome(decide('approve', json, writerAsApprover))).toBe('403 own-change');
  const approved = await lockstep(['approvals', 'approve', id.slice(0, 8), '--comment', 'fine'], {
    env: checker.env,
  });
  expect(approved.stdout).toBe('Approved and shipped: Publish early.\n');
  expect(await device.ask()).not.toBeNull();
  expect((await history(server, 'early')).at(-1)).toMatchObject({
    author: 'writer',
    digest: binding.policies[0].after,
  });
  expect(await auditOf(server, id)).toMatchObject([
    { actor: 'writer', action: 'approval.requested' },
    { actor: 'checker', action: 'approval.approved', details: { binding, comment: 'fine' } },
  ]);
});

describe('policies', () => {
  test('tightening ships at once; undoing it, running code, deleting and pruning wait', async () => {
    await establish(allowing('ways', [ONE, TWO]));
    expect((await propose([allowing('ways', [ONE])])).shipped).toBe(true);
    const params = { name: 'ways' };
    await waiting(propose([allowing('ways', [ONE], {}, { apiKeyHelper: '/bin/helper' })]));
    await waiting(propose([allowing('ways', [ONE], { priority: 5 })]));
    await waiting(propose([allowing('ways', [ONE], { match: { team: 'elsewhere' } })]));
    await waiting(propose([allowing('ways', [ONE])], { prune: true }));
    const rollback = (revision: number) =>
      writer.client.submit(policyRoutes.rollback, { params, body: { revision } });
    await decide('approve', await waiting(rollback(1)));
    expect((await rollback(2)).shipped).toBe(true);
    expect(await revisions('ways')).toBe(4);
    await decide('approve', await waiting(writer.client.submit(policyRoutes.delete, { params })));
    expect((await actionsOn(server, 'ways')).at(-1)).toBe('policy.deleted');
  });

  test('a new policy ships at once only if it is stricter than each that it takes devices from', async () => {
    await establish(allowing('wide', [ONE, TWO]));
    const within = { match: { team: 'wide', site: 'lab' } };
    await waiting(propose([allowing('narrow', [THREE], within)]));
    expect((await propose([allowing('narrow', [ONE], within)])).shipped).toBe(true);
    const { approval } = await waiting(propose([allowing('wide', [ONE, TWO], { priority: 1 })]));
    expect(approval.concerns[0]?.message).toBe(
      'A device labelled site=lab, team=wide would move from narrow to wide.',
    );
  });

  test("an approval covers a parent's descendants, and goes stale when one of them moves", async () => {
    const child = (domains: string[]) => allowing('child', domains, { extends: 'parent' });
    await establish(allowing('parent', [ONE]), child([THREE]));
    const held = await waiting(propose([allowing('parent', [ONE, TWO])]));
    expect(held.approval.concerns.map(({ message }) => message)).toEqual([
      'parent would change.',
      'child would change.',
    ]);
    await propose([child([])]);
    expect(await stateOf(held)).toBe('stale');
    expect(await outcome(decide('approve', held))).toBe('409 stale-approval');
    expect(await actionsOn(server, held.approval.id)).toEqual(['approval.requested', 'approval.stale']);
    expect(await revisions('parent')).toBe(1);
  });

  test('monitoring is free, and putting the monitored revision in force waits', async () => {
    await establish(allowing('watched', [ONE]));
    expect((await propose([allowing('watched', [ONE, TWO])], { monitor: true })).shipped).toBe(true);
    await waiting(propose([allowing('watched', [ONE, TWO])]));
    await waiting(
      writer.client.submit(policyRoutes.rollback, { params: { name: 'watched' }, body: { revision: 2 } }),
    );
  });

  test('ending a rollout waits if it tightened, and not if it widened', async () => {
    await establish(allowing('staged', [ONE, TWO]));
    await deviceOf('staged');
    const rollout = { stages: [50, 100] };
    const abort = async () => {
      const [latest] = (await writer.client.call(rolloutRoutes.list, { query: {} })).items;
      return writer.client.submit(rolloutRoutes.abort, { params: { id: String(latest!.id) } });
    };
    expect((await propose([allowing('staged', [])], { rollout })).shipped).toBe(true);
    // Tighter than what is in force, and wider than what the moved device has.
    await waiting(propose([allowing('staged', [ONE])]));
    await decide('approve', await waiting(abort()));

    await decide('approve', await waiting(propose([allowing('staged', [ONE, TWO, THREE])], { rollout })));
    expect(await abort()).toMatchObject({ shipped: true, result: { state: 'aborted' } });
  });
});

describe('a decision', () => {
  test('is made once, however many race on two replicas', async () => {
    const held = await waiting(propose([allowing('raced', [ONE])]));
    const outcomes = await times(8, (index) =>
      outcome(decide('approve', held, holding(index % 2 ? server : replica, checker.token))),
    );
    expect(outcomes.sort()).toEqual([...Array(7).fill('409 already-decided'), 'ok']);
    expect(await actionsOn(server, 'raced')).toEqual(['policy.published']);
  });

  test('on one of two changes from the same base makes the other stale', async () => {
    const both = [
      await waiting(propose([allowing('raced', [TWO])])),
      await waiting(propose([allowing('raced', [THREE])])),
    ];
    const outcomes = await Promise.all(both.map((held) => outcome(decide('approve', held))));
    expect(outcomes.sort()).toEqual(['409 stale-approval', 'ok']);
  });

  test('cannot follow a denial, a withdrawal or the expiry', async () => {
    const ask = () => waiting(propose([allowing('never', [ONE])]));
    const denied = await ask();
    await decide('deny', denied);
    const withdrawn = await ask();
    expect(await outcome(decide('withdraw', withdrawn))).toBe('403 forbidden');
    await decide('withdraw', withdrawn, writer);
    const expired = await ask();
    await sql(databaseUrl, "UPDATE approvals SET expires_at = now() - interval '1s' WHERE id = $1", [
      expired.approval.id,
    ]);
    for (const held of [denied, withdrawn, expired])
      expect(await outcome(decide('approve', held))).toMatch(/^409/);
    expect(await Promise.all([denied, withdrawn, expired].map(stateOf))).toEqual([
      'denied',
      'withdrawn',
      'expired',
    ]);
    expect(await outcome(history(server, 'never'))).toBe('404 not-found');
  });
});

describe('devices', () => {
  test('relabelling waits only towards a looser policy or none, and is bound to both', async () => {
    await establish(allowing('loose', [ONE, TWO]), allowing('tight', [ONE]));
    const { id } = await deviceOf('loose');
    expect((await relabel(id, { team: 'tight' })).shipped).toBe(true);
    expect((await relabel(id, { floor: '2' })).shipped).toBe(true);
    await waiting(relabel(id, { team: 'unmatched' }));
    const held = await waiting(relabel(id, { team: 'loose' }));
    await establish(allowing('loose', [ONE, TWO, THREE]));
    expect(await outcome(decide('approve', held))).toBe('409 stale-approval');
    expect((await server.client.call(deviceRoutes.show, { params: { id } })).assigned?.name).toBe('tight');
  });

  test("a held enrolment token's command and MDM bundle have the server's public address", async () => {
    const folder = scratch();
    onTestFinished(() => folder.remove());
    const run = (...args: string[]) =>
      lockstep([...args, '--label', 'team=loose'], { env: holding(replica, server.token).env });
    const [{ stdout }] = await Promise.all([
      run('enrollment', 'create'),
      run('mdm', 'bundle', '--for', 'linux', '--out', `${folder.path}/bundle`),
    ]);
    expect(stdout).toMatch(/^NOT shipped:/);
    expect(stdout).toContain(`lockstep-agent enroll --server ${PUBLIC_URL} --token `);
    expect(readFileSync(`${folder.path}/bundle/enrollment.json`, 'utf8')).toContain(PUBLIC_URL);
  });

  test('a labelled enrolment token works only once approved, and no approver sees it', async () => {
    const held = await waiting(
      server.client.submit(enrollmentRoutes.create, { body: { labels: { team: 'loose' } } }),
    );
    const device = await TestDevice.create(server);
    expect(await outcome(device.enroll(held.token!))).toBe('401 invalid-token');
    const seen = [await decide('approve', held), await sql(databaseUrl, 'SELECT * FROM approvals')];
    expect(JSON.stringify(seen)).not.toContain(held.token);
    expect(await outcome(device.enroll(held.token!))).toBe('ok');
  });
});

describe('a stale change', () => {
  const grant = (name: string, role: Role) =>
    server.client.submit(peopleRoutes.grant, { params: { name, role } });
  const revoke = (name: string, role: Role) =>
    server.client.call(peopleRoutes.revoke, { params: { name, role } });
  const remove = (name: string) => server.client.call(peopleRoutes.remove, { params: { name } });

  async function author(name: string): Promise<Someone> {
    const held = await waiting(server.client.submit(tokenRoutes.create, { body: { name, role: 'author' } }));
    await decide('approve', held);
    return holding(server, held.token!);
  }

  async function expectClosed(held: Waiting): Promise<void> {
    // The trail is read first, so that nothing has looked at the change itself.
    expect(await actionsOn(server, held.approval.id)).toEqual(['approval.requested', 'approval.stale']);
    expect(await outcome(decide('approve', held))).toBe('409 stale-approval');
  }

  test('stays stale when its removed author is given a role again', async () => {
    const held = await waiting(propose([allowing('revived', [ONE])], {}, await author('leaver')));
    const colleagues = await waiting(propose([allowing('bystander', [ONE])]));
    await remove('leaver');
    await decide('approve', await waiting(grant('leaver', 'author')));
    await expectClosed(held);
    expect(await outcome(decide('approve', colleagues))).toBe('ok');
  });

  test('stays stale when the labels or the roles that it was bound to come back', async () => {
    const [{ id }, other] = [await deviceOf('tight'), await deviceOf('tight')];
    const [moving, untouched] = [
      await waiting(relabel(id, { team: 'loose' })),
      await waiting(relabel(other.id, { team: 'loose' })),
    ];
    await relabel(id, { floor: '2' });
    await server.client.call(deviceRoutes.label, { params: { id }, body: { remove: ['floor'] } });
    await expectClosed(moving);
    expect(await outcome(decide('approve', untouched))).toBe('ok');

    await decide('approve', await waiting(grant('leaver', 'auditor')));
    const promotion = await waiting(grant('leaver', 'admin'));
    await revoke('leaver', 'auditor');
    await decide('approve', await waiting(grant('leaver', 'auditor')));
    await expectClosed(promotion);
  });

  test('is closed by a change of its ancestor, its family or the policies around it, and by no other', async () => {
    await establish(
      allowing('elder', [ONE, TWO]),
      allowing('heir', [], { extends: 'elder' }),
      allowing('grown', [ONE]),
      allowing('spied', [ONE, TWO]),
      allowing('former', [ONE, TWO]),
      allowing('aloof', [ONE, TWO]),
    );
    const ask = (...policy: Parameters<typeof allowing>) => waiting(propose([allowing(...policy)]));
    const newGrandchild = await ask('infant', [THREE], { extends: 'heir' });
    const gainsChild = await ask('grown', [ONE, TWO]);
    const endsMonitoring = await ask('spied', [ONE, TWO, THREE]);
    const takesDevices = await ask('usurper', [THREE], { match: { team: 'former', site: 'annex' } });
    const all = [newGrandchild, gainsChild, endsMonitoring, takesDevices];

    await propose([allowing('aloof', [ONE])]);
    expect(await Promise.all(all.map(stateOf))).toEqual(all.map(() => 'pending'));
    await propose([allowing('elder', [ONE])]);
    await expectClosed(newGrandchild);
    await propose([allowing('offshoot', [], { extends: 'grown', match: { team: 'grown', site: 'annex' } })]);
    await expectClosed(gainsChild);
    await propose([allowing('spied', [ONE])], { monitor: true });
    await expectClosed(endsMonitoring);
    await propose([allowing('former', [ONE])]);
    await expectClosed(takesDevices);
  });

  test('is judged once for every replica, again only when what it rests on moves, and in full before it ships', async () => {
    const within = { match: { team: 'settled', site: 'annex' } };
    await establish(
      allowing('settled', [ONE, TWO]),
      allowing('distant', [ONE, TWO]),
      allowing('doomed', [ONE]),
    );
    const [spared, shipping, nearby] = [
      await waiting(propose([allowing('spared', [THREE])])),
      await waiting(writer.client.submit(policyRoutes.delete, { params: { name: 'doomed' } })),
      await waiting(propose([allowing('nearby', [THREE], within)])),
    ];
    // A judgement reads the stored request, so with this one it would find each of them stale.
    const request = { name: 'absent', policies: [{ file: 'broken.json', text: '{' }] };
    await sql(databaseUrl, 'UPDATE approvals SET request = $2 WHERE id = ANY($1)', [
      [spared, shipping, nearby].map(({ approval }) => approval.id),
      JSON.stringify({ request }),
    ]);
    const elsewhere = holding(replica, checker.token).client;
    const states = () =>
      Promise.all(
        [spared, shipping, nearby].map(
          async ({ approval: { id } }) =>
            (await elsewhere.call(approvalRoutes.show, { params: { id } })).state,
        ),
      );

    expect(
      (await propose([allowing('corner', [ONE], { match: { team: 'distant', site: 'annex' } })])).shipped,
    ).toBe(true);
    expect(await states()).toEqual(['pending', 'pending', 'pending']);
    expect(
      (await propose([allowing('desk', [ONE], { match: { team: 'settled', floor: '2' } })])).shipped,
    ).toBe(true);
    expect(await states()).toEqual(['pending', 'pending', 'stale']);
    expect(await outcome(decide('approve', shipping))).toBe('409 stale-approval');
    await decide('deny', spared);
  });

  test('with more moves than are listed still shows one from each policy, and is closed by a change to the last', async () => {
    const crowd = (label: string) =>
      Array.from({ length: 9 }, (_, n) =>
        allowing(`crowd${n}`, [`${n}.example.com`, ONE], { match: { team: 'crowd', [label]: `${n}` } }),
      );
    const last = (hosts: string[]) => allowing('zz', hosts, { match: { team: 'crowd', desk: 'z' } });
    await establish(...crowd('desk'), last([ONE, TWO]));
    const held = await waiting(propose(crowd('floor')));
    expect(held.approval.binding.moves).toHaveLength(55);
    expect(JSON.stringify(held.approval.concerns)).toMatch(
      /more policies than are listed.*would move from zz/,
    );
    expect(await stateOf(held)).toBe('pending');
    await propose([last([])]);
    await expectClosed(held);
  });

  test('that an earlier release left waiting is closed by the upgrade, and its exceptions end with their device', async () => {
    const [gone, stays] = [await deviceOf('tight'), await deviceOf('tight')];
    const orphan = await waiting(propose([allowing('left', [ONE])], {}, await author('returner')));
    const [moved, sound] = [
      await waiting(relabel(gone.id, { team: 'loose' })),
      await waiting(relabel(stays.id, { team: 'loose' })),
    ];
    await remove('returner');
    await decide('approve', await waiting(grant('returner', 'author')));
    await relabel(gone.id, { floor: '2' });
    await server.client.call(deviceRoutes.label, { params: { id: gone.id }, body: { remove: ['floor'] } });
    const { revokedAt } = await server.client.call(deviceRoutes.revoke, { params: { id: gone.id } });
    // As that release would have stored them.
    await sql(databaseUrl, 'DROP INDEX approvals_pending');
    await sql(databaseUrl, "UPDATE approvals SET state = 'pending' WHERE id = ANY($1)", [
      [orphan.approval.id, moved.approval.id],
    ]);
    const expiry = new Date(Date.now() + 3_600_000).toISOString();
    await sql(
      databaseUrl,
      `INSERT INTO exceptions (id, device_id, kind, value, opens, notes, reason, seconds, account, state, requested_at,
         approved_at, expires_at, ended_at, changed)
       SELECT id, id, 'domain', 'a.example.com', 'a.example.com', '[]', 'r', 1, 'u', 'expired', enrolled_at, enrolled_at, $2, $2, 1
       FROM devices WHERE id = ANY($1) ORDER BY position`,
      [[gone.id, stays.id], expiry],
    );

    const source = await new DataSource({ ...DATABASE_OPTIONS, url: databaseUrl }).initialize();
    onTestFinished(() => source.destroy());
    await source.transaction(({ queryRunner }) => new ClosedRequests1798869800000().up(queryRunner!));
    expect(await Promise.all([orphan, moved, sound].map(stateOf))).toEqual(['stale', 'stale', 'pending']);
    expect((await server.client.call(exceptionRoutes.list, { query: {} })).items).toMatchObject([
      { id: gone.id, state: 'revoked', endedAt: revokedAt },
      { id: stays.id, state: 'expired', endedAt: expiry },
    ]);
  });

  test('is one whose author has lost the role that it needs, and no other role', async () => {
    const demoted = await author('demoted');
    await decide('approve', await waiting(grant('demoted', 'auditor')));
    await decide('approve', await waiting(grant('demoted', 'approver')));
    const held = await waiting(propose([allowing('unearned', [ONE])], {}, demoted));
    await revoke('demoted', 'approver');
    expect(await stateOf(held)).toBe('pending');
    await revoke('demoted', 'author');
    await expectClosed(held);
  });

  test('hides no waiting one, however many there are', async () => {
    const prolific = await author('prolific');
    const pending = (limit: number) =>
      checker.client.call(approvalRoutes.list, { query: { state: 'pending', order: 'newest', limit } });
    const older = await waiting(propose([allowing('buried', [ONE])]));
    const noise = await times(3, (index) =>
      waiting(propose([allowing(`noise-${index}`, [ONE])], {}, prolific)),
    );
    await sql(databaseUrl, "UPDATE approvals SET expires_at = now() WHERE requested_by = 'prolific'");
    const newer = await waiting(propose([allowing('on-top', [ONE])]));
    expect((await pending(2)).items.map(({ id }) => id)).toEqual([newer.approval.id, older.approval.id]);
    expect(await actionsOn(server, noise[0]!.approval.id)).toEqual([
      'approval.requested',
      'approval.expired',
    ]);
  });
});

test('every kind of change shows its terms, and none shows a secret', async () => {
  const termsOf = async (submitted: Promise<Submitted<unknown>>) => {
    const { id } = (await waiting(submitted)).approval;
    const { terms } = await checker.client.call(approvalRoutes.show, { params: { id } });
    return Object.fromEntries(terms.map(({ name, value }) => [name, value]));
  };
  const { client } = server;
  const body = { labels: { team: 'loose' }, uses: 1_000_000, lifetimeSeconds: 365 * 86_400 };
  expect(await termsOf(client.submit(enrollmentRoutes.create, { body }))).toEqual({
    Labels: 'team=loose',
    Devices: '1,000,000',
    'Valid for': '365 days from its approval',
    Ephemeral: 'No',
  });
  const listed = (await lockstep(['approvals', 'list'], { env: checker.env })).stdout;
  expect(listed).toMatch(/Devices +1,000,000\n +Valid for +365 days/);

  await establish(allowing('termed', [ONE, TWO]));
  await propose([allowing('termed', [ONE])]);
  const rollout = { stages: [5, 100], soakSeconds: 60, haltAbove: 0 };
  expect(await termsOf(propose([allowing('termed', [THREE])], { rollout }))).toEqual({
    Policies: 'termed (replaces revision 2)',
    Release: 'In stages',
    Stages: '5%, 100%',
    'Each stage lasts': '1 minute',
    'Halts above': '0% of the moved devices failing',
  });
  const params = { name: 'termed' };
  expect(await termsOf(client.submit(policyRoutes.rollback, { params, body: { revision: 1 } }))).toEqual({
    Policies: 'termed (replaces revision 2)',
    Release: 'To every device at once',
    Restores: 'The text of revision 1',
  });
  expect(await termsOf(client.submit(policyRoutes.delete, { params }))).toEqual({ Deletes: 'termed' });
  const { id } = await deviceOf('termed');
  const relabelling = { params: { id }, body: { set: { site: 'lab' }, remove: ['team'] } };
  expect(await termsOf(client.submit(deviceRoutes.label, relabelling))).toEqual({
    Device: id,
    'Sets labels': 'site=lab',
    'Removes labels': 'team',
  });
  await propose([allowing('termed', [])], { rollout: { stages: [50, 100] } });
  const [open] = (await client.call(rolloutRoutes.list, { query: {} })).items;
  const abort = client.submit(rolloutRoutes.abort, { params: { id: String(open!.id) } });
  expect(await termsOf(abort)).toEqual({ Aborts: expect.stringContaining(`Rollout ${open!.id},`) });

  const grant = { name: 'newcomer', role: 'admin' } as const;
  expect(await termsOf(client.submit(peopleRoutes.grant, { params: grant }))).toEqual({
    Person: 'newcomer',
    Role: 'admin',
  });
  expect(
    await termsOf(client.submit(tokenRoutes.create, { body: { ...grant, lifetimeSeconds: 3600 } })),
  ).toEqual({
    Person: 'newcomer',
    Role: 'admin',
    'Valid for': '1 hour from its approval',
    'Seen by': 'admin',
  });
  expect(Object.keys(await termsOf(unclaimed.client.submit(tokenRoutes.claim, {})))).toEqual(['Replaces']);
  expect(await termsOf(setRule(client, false))).toEqual({
    Setting: 'twoPersonRule',
    Value: 'From on to off',
  });
});

describe('one human', () => {
  const mint = (name: string, role: 'approver' | 'author' = 'approver') =>
    server.client.submit(tokenRoutes.create, { body: { name, role } });

  test('cannot approve their change through local access or a token that they made', async () => {
    const held = await waiting(propose([allowing('alone', [ONE])], {}, server));
    const local = await lockstep(['approvals', 'approve', held.approval.id, '--json'], {
      env: { LOCKSTEP_DATA_DIR: server.dataDir },
    });
    expect(local.json.error.code).toBe('own-change');
    expect(await outcome(decide('approve', held, unclaimed))).toBe('403 own-change');
    expect(
      await outcome(decide('approve', await waiting(propose([allowing('alone', [TWO])])), unclaimed)),
    ).toBe('ok');
  });

  test('cannot use two tokens that they made, nor claim one without a witness', async () => {
    const minting = await waiting(mint('writer', 'author'));
    await decide('approve', minting);
    const held = await waiting(propose([allowing('puppets', [ONE])], {}, holding(server, minting.token!)));
    for (const by of [server, unclaimed])
      expect(await outcome(decide('approve', held, by))).toBe('403 own-change');

    const claim = await waiting(unclaimed.client.submit(tokenRoutes.claim, {}));
    for (const by of [server, unclaimed])
      expect(await outcome(decide('approve', claim, by))).toBe('403 own-change');
    await decide('approve', claim);
    expect(await outcome(decide('approve', held, holding(server, claim.token!)))).toBe('ok');
  });

  test('cannot grant a role or make up a person, and can still take rights away', async () => {
    const puppet = await waiting(mint('puppet'));
    expect(await outcome(holding(server, puppet.token!).client.call(serverRoutes.session, {}))).toBe(
      '401 unauthorized',
    );
    const params = { name: 'writer', role: 'admin' } as const;
    expect(await outcome(server.client.call(peopleRoutes.grant, { params }))).toBe('202 awaits-approval');
    expect((await mint('admin')).shipped).toBe(true);

    const held = await waiting(propose([allowing('orphan', [ONE])]));
    await server.client.call(peopleRoutes.remove, { params: { name: 'writer' } });
    expect(await stateOf(held)).toBe('stale');
  });
});

test('turning the rule off waits, unless the server is started to lift it; each switch is audited', async () => {
  await decide('approve', await waiting(setRule(server.client, false)));
  await setRule(server.client, true);
  await replica.restart({ LOCKSTEP_LIFT_TWO_PERSON_RULE: 'true' });
  expect((await propose([allowing('free', [ONE])], {}, server)).shipped).toBe(true);
  const events = await auditOf(server, 'twoPersonRule');
  const [on, off] = [
    { before: false, after: true },
    { before: true, after: false },
  ];
  expect(events.map(({ actor, action, details }) => [actor, action, details])).toEqual([
    ['admin', 'setting.changed', on],
    ['admin', 'setting.changed', off],
    ['admin', 'setting.changed', on],
    ['system', 'setting.changed', off],
  ]);
});
