import { execFileSync } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { generateKey, signerFor, verifyActivity, type ActivityBatch } from '@lockstep/trust';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { marksOf } from '../host/machine.js';
import { Root } from '../host/root.js';
import { STATE } from '../state/files.js';
import { readIdentity, writeIdentity } from '../state/identity.js';
import { EMPTY_LEDGER, writeLedger } from '../state/ledger.js';
import { activityWaits, keepSpoolFolders, SPOOL } from '../state/spool/folders.js';
import { MAX_SUBJECTS_PER_DAY, ownActivity } from './history.js';
import { leaveNote, MAX_NOTE_BYTES } from './notes.js';
import { flushActivity, MAX_SUBJECTS_PER_HOUR, recordActivity, recordSession, targetOf } from './record.js';
import { sendBatch, takeAndSend, takesNoActivity } from './send.js';
import { MAX_ACCOUNTS_FOR_NAMELESS, MAX_NOTES_READ, NAMELESS, takeNotes } from './take.js';
import { NOTHING, WAITING_LIMITS, type Count } from './tally.js';

const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
const OWN = process.getuid!();
const needsRoot = { skip: OWN !== 0 };
const UIDS = { ann: 41_001, bob: 41_002 };

const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
const total = (rows: { count: number }[]) => rows.reduce((sum, { count }) => sum + count, 0);
const blocked = (host: string) => ({ kind: 'connect', host, port: 443, outcome: 'blocked' }) as const;
function row(host: string, more: Partial<Count> = {}, agoMs = 0): Count {
  const at = new Date(Date.now() - agoMs).toISOString();
  return {
    kind: 'connect',
    target: `${host}:443`,
    outcome: 'blocked',
    count: 1,
    firstAt: at,
    lastAt: at,
    ...more,
  };
}

afterEach(() => void vi.useRealTimers());

/** An enrolled device, and a server that checks signatures and counters as the real one does. */
async function enrolled() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'lockstep-'));
  const [root, key] = [Root.open(folder), await generateKey()];
  const { publicKey } = await signerFor(key);
  const stored: ActivityBatch[] = [];
  const wire = { requests: 0, status: 200, maxBytes: Infinity, losesAnswers: false };
  const receive = async (request: IncomingMessage, response: ServerResponse) => {
    const body = await text(request);
    wire.requests++;
    const status = body.length > wire.maxBytes ? 413 : wire.status;
    if (status !== 200) return void response.writeHead(status).end();
    const batch = await verifyActivity(JSON.parse(body).batch, { id: readIdentity(root).device, publicKey });
    if (!batch.ok) throw new Error(batch.message);
    const rises = batch.value.counter > (stored.at(-1)?.counter ?? 0);
    if (rises) stored.push(batch.value);
    if (wire.losesAnswers) response.destroy();
    else response.end(JSON.stringify({ outcome: rises ? 'stored' : 'replayed' }));
  };
  const server = createServer((request, response) => void receive(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    fs.rmSync(folder, { recursive: true });
  });

  const accounts = (uids: object) =>
    fs.writeFileSync(
      root.place('/etc/passwd'),
      Object.entries(uids)
        .map(([name, uid]) => `${name}:x:${uid}:100::/home/${name}:/bin/sh\n`)
        .join(''),
    );
  fs.mkdirSync(root.place('/etc'));
  accounts({ me: OWN, ...UIDS });
  keepSpoolFolders(root);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const secrets = { key, credential: 'c', credentialCounter: 1, marks: marksOf(root, key) };
  writeIdentity(root, {
    format: 1,
    device: randomUUID(),
    server: url,
    root: 'r',
    createdFolders: [],
    ...secrets,
  });

  const notePath = (ending = 'json') =>
    join(root.host(SPOOL.activity), `${OWN}-${randomBytes(16).toString('hex')}.${ending}`);
  return {
    root,
    wire,
    stored,
    accounts,
    notePath,
    counts: () => stored.flatMap(({ counts }) => counts),
    omitted: () => stored.flatMap(({ omitted }) => omitted),
    own: () => ownActivity(root, new Date(0)),
    list: (place: string) => fs.readdirSync(root.host(place)),
    /** Writes a note as anyone could, with no recorder. */
    forge: (content: object, uid = OWN, path = notePath()) => {
      fs.writeFileSync(path, JSON.stringify({ format: 1, ...NOTHING, ...content }), { mode: 0o600 });
      fs.chownSync(path, uid, -1);
      return path;
    },
  };
}

describe('recording', () => {
  test.each([
    ['API.Example.COM.', 443, 'api.example.com:443'],
    ['bücher.example', 80, 'xn--bcher-kva.example:80'],
    ['2001:DB8:0::1', 443, '[2001:db8::1]:443'],
    ['[2001:db8::1]', 22, '[2001:db8::1]:22'],
    ['0xc0.0.2.1', 443, '192.0.2.1:443'],
    ['user:secret@example.com', 443, null],
    ['secret@example.com', 443, null],
    ['example.com/secret', 443, null],
    ['a\u001b[2Jb.example', 443, null],
    ['a\nb.example', 443, null],
    ['\u202eelpmaxe.com', 443, null],
    ['=cmd|x.example', 443, null],
    ['*.example.com', 443, null],
    [`${'a.'.repeat(200)}com`, 443, null],
    ['example.com', 0, null],
    ['example.com', 65_536, null],
  ])('the target of %j, port %i, is %s', (host, port, target) => {
    expect(targetOf({ host, port })).toBe(target);
  });

  test('refusals and sessions are added up, and reach the server once', async () => {
    const { root, counts, omitted, stored, own } = await enrolled();
    vi.useFakeTimers({ toFake: ['Date'] });
    const session = { client: 'codex', version: '1.2 --key secret', policy: { name: 'web', revision: 3 } };
    recordActivity(root, [
      blocked('a.test'),
      blocked('A.test.'),
      { ...blocked('a.test'), extension: 'wi\u001bki' },
    ]);
    recordSession(root, session);
    flushActivity();
    recordActivity(root, [blocked('a.test'), blocked('no host')], 4);
    recordSession(root, session);
    flushActivity();
    const waiting = own();
    await takeAndSend(root);
    await takeAndSend(root);
    expect(counts()).toHaveLength(2);
    expect(counts()).toContainEqual({ user: 'me', ...row('a.test', { count: 3 }) });
    expect(counts()).toContainEqual({ user: 'me', ...row('a.test', { extension: 'wiki' }) });
    expect(omitted()).toMatchObject([{ user: 'me', count: 5 }]);
    expect(stored).toMatchObject([{ sessions: [{ user: 'me', ...session, version: null, count: 2 }] }]);
    expect(own()).toEqual(waiting);
    expect(activityWaits(root)).toBe(false);
  });

  test('a command that tries many names leaves one small note, and hides nothing of the next command', async () => {
    const { root, counts, omitted, list, wire } = await enrolled();
    vi.useFakeTimers({ toFake: ['Date'] });
    for (let round = 0; round < 10; round++) {
      recordActivity(
        root,
        times(1000, (index) => blocked(`h${index}.r${round}.test`)),
      );
      flushActivity();
    }
    leaveNote(root, { ...NOTHING, counts: [row('wanted.test')] });
    expect([list(SPOOL.activity).length, list(SPOOL.requests).length]).toEqual([1, 0]);
    await takeAndSend(root);
    expect(counts()).toHaveLength(MAX_SUBJECTS_PER_HOUR + 1);
    expect(counts()).toContainEqual({ user: 'me', ...row('wanted.test') });
    expect([total(omitted()), wire.requests]).toEqual([10_000 - MAX_SUBJECTS_PER_HOUR, 1]);
  });

  test('with no agent for weeks, the note keeps every count by day, and then the newest days', async () => {
    const { root, own, list } = await enrolled();
    vi.useFakeTimers({ toFake: ['Date'] });
    const hourly = (host: string) => times(20 * 24, (hour) => row(host, {}, (hour + 1) * HOUR_MS));
    for (const host of times(6, (index) => `h${index}.test`))
      leaveNote(root, { ...NOTHING, counts: hourly(host) });
    expect([total(own().counts), own().omitted]).toEqual([6 * 20 * 24, []]);

    const old = times(WAITING_LIMITS.counts, (index) => row(`old${index}.test`, {}, 30 * DAY_MS));
    leaveNote(root, { ...NOTHING, counts: old });
    leaveNote(root, { ...NOTHING, counts: [row('new.test')] });
    expect(own().counts[0]).toEqual(row('new.test'));
    expect(own().counts).toHaveLength(WAITING_LIMITS.counts);
    expect(total([...own().counts, ...own().omitted])).toBe(6 * 20 * 24 + old.length + 1);
    expect(list(SPOOL.activity)).toHaveLength(1);
  });

  test('with no spool nothing is thrown or made, and the counts are written once there is one', async () => {
    const { root, own, list } = await enrolled();
    fs.rmSync(join(root.host(SPOOL.activity), '..'), { recursive: true });
    recordActivity(root, [blocked('a.test')]);
    flushActivity();
    expect(() => list(SPOOL.activity)).toThrow('ENOENT');
    keepSpoolFolders(root);
    flushActivity();
    expect(own().counts).toMatchObject([{ target: 'a.test:443', count: 1 }]);
  });
});

describe('forged notes', () => {
  test('only the allowed fields leave the device, each as a recorder would have written it', async () => {
    const { root, forge, counts, omitted } = await enrolled();
    vi.useFakeTimers({ toFake: ['Date'] });
    forge({
      counts: [
        { ...row('a.test'), user: 'ann', url: 'https://a.test/secret' },
        row('b.test', { extension: '\0\u202ex\ud800' }),
        row('future.test', {}, -400 * DAY_MS),
        row('ancient.test', {}, 400 * DAY_MS),
        row('backwards.test', { firstAt: '2999-01-01T00:00:00Z' }),
        row('', { target: 'port.test:99999', count: 7 }),
      ],
    });
    await takeAndSend(root);
    const expected = [
      row('b.test', { extension: 'x' }),
      ...['a', 'future', 'ancient', 'backwards'].map((name) => row(`${name}.test`)),
    ];
    expect(new Set(counts())).toEqual(new Set(expected.map((each) => ({ user: 'me', ...each }))));
    expect(total(omitted())).toBe(7);
  });

  test('links, pipes, folders and damaged notes are removed, and a real note is counted', async () => {
    const { root, forge, notePath, counts, omitted, list } = await enrolled();
    const bad = { counts: [row('bad.test')] };
    fs.linkSync(forge(bad, OWN, root.place('/linked')), notePath());
    fs.symlinkSync(forge(bad, OWN, root.place('/pointed-at')), notePath());
    execFileSync('mkfifo', [notePath()]);
    fs.mkdirSync(join(notePath(), 'deeper'), { recursive: true });
    fs.chmodSync(forge(bad), 0o666);
    fs.writeFileSync(notePath(), '{');
    forge(bad, OWN, notePath('other'));
    forge({ ...bad, padding: 'x'.repeat(MAX_NOTE_BYTES) });
    forge({ counts: times(WAITING_LIMITS.counts + 1, () => row('bad.test')) });
    forge({ counts: [row('good.test')] });
    await takeAndSend(root);
    expect(counts()).toMatchObject([{ target: 'good.test:443' }]);
    expect(total(omitted())).toBe(5);
    expect([...list(SPOOL.activity), ...list(STATE.activityTaken)]).toEqual([]);
    expect(list('/')).toEqual(expect.arrayContaining(['linked', 'pointed-at']));
  });

  test(
    "an account's flood is cut to its share of the day, and another's row is in the first batch",
    needsRoot,
    async () => {
      const { root, forge, counts, omitted, stored, list } = await enrolled();
      vi.useFakeTimers({ toFake: ['Date'] });
      const flood = (round: number) => {
        for (let note = 0; note < MAX_NOTES_READ + 5; note++)
          forge({ counts: times(5, (index) => row(`${index}.n${note}.r${round}.test`)) }, UIDS.ann);
      };
      flood(0);
      forge({ counts: [row('bobs.test', {}, 1000)] }, UIDS.bob);
      await takeAndSend(root);
      expect(stored[0]!.counts).toContainEqual({ user: 'bob', ...row('bobs.test', {}, 1000) });

      const known = counts().find(({ user }) => user === 'ann')!;
      flood(1);
      await takeAndSend(root);
      forge({ counts: [known] }, UIDS.ann);
      await takeAndSend(root);
      expect(total(counts().filter(({ user }) => user === 'ann'))).toBe(MAX_SUBJECTS_PER_DAY + 1);
      expect(new Set(omitted().map(({ user }) => user))).toEqual(new Set(['ann']));
      expect(total(omitted())).toBe(2 * (5 * MAX_NOTES_READ + 5) - MAX_SUBJECTS_PER_DAY);
      const views = list(SPOOL.views).map((name) => fs.statSync(join(root.host(SPOOL.views), name)));
      expect(views).toMatchObject([UIDS.ann, UIDS.bob].map((uid) => ({ uid, mode: 0o100400 })));
    },
  );

  test(
    'many uids with no name get few shares, and a named account still gets its own',
    needsRoot,
    async () => {
      const { root, forge, counts, omitted } = await enrolled();
      for (let uid = 0; uid < MAX_ACCOUNTS_FOR_NAMELESS + 10; uid++)
        forge({ counts: [row('a.test')] }, 50_000 + uid);
      while (activityWaits(root)) await takeAndSend(root);
      forge({ counts: [row('a.test')] }, UIDS.bob);
      await takeAndSend(root);
      expect(counts().map(({ user }) => user.replace(/\d+/, 'N'))).toEqual([
        ...times(MAX_ACCOUNTS_FOR_NAMELESS, () => 'uid N'),
        'bob',
      ]);
      expect(omitted()).toMatchObject([{ user: NAMELESS, count: 10 }]);
    },
  );
});

describe('each refusal is counted once', () => {
  test('after a crash at each step of taking notes', async () => {
    const { root, forge, counts, own } = await enrolled();
    await takeNotes(root);
    for (const host of ['a.test', 'b.test']) forge({ counts: [row(host)] });
    // The queue is written, and the history cannot be.
    const [obstacle, claimed] = [
      join(root.host(STATE.activity), `${OWN}.json`),
      root.host(STATE.activityTaken),
    ];
    fs.mkdirSync(join(obstacle, 'deeper'), { recursive: true });
    await expect(takeNotes(root)).rejects.toThrow('EISDIR');
    await sendBatch(root);
    fs.rmSync(obstacle, { recursive: true });
    // Both are written, and only the first note is removed.
    const last = join(claimed, fs.readdirSync(claimed).sort().at(-1)!);
    const content = fs.readFileSync(last);
    await takeNotes(root);
    fs.writeFileSync(last, content, { mode: 0o600 });
    await takeAndSend(root);
    expect([total(counts()), total(own().counts), activityWaits(root)]).toEqual([2, 2, false]);
  });

  test('when its writer died: a note that it held is taken after a minute, and its draft is not', async () => {
    const { root, forge, notePath, counts, list } = await enrolled();
    for (const ending of ['held', 'draft']) forge({ counts: [row(`${ending}.test`)] }, OWN, notePath(ending));
    await takeAndSend(root);
    expect(list(SPOOL.activity)).toHaveLength(2);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 61_000 });
    await takeAndSend(root);
    expect([counts().map(({ target }) => target), list(SPOOL.activity)]).toEqual([['held.test:443'], []]);
  });

  test('through an outage, a server with no such route, a lost answer and two senders', async () => {
    const { root, forge, wire, counts } = await enrolled();
    const failure = () => {
      forge({ counts: [row('a.test')] });
      return takeAndSend(root).then(() => 'none', takesNoActivity);
    };
    wire.status = 503;
    expect(await failure()).toBe(false);
    wire.status = 404;
    expect(await failure()).toBe(true);
    Object.assign(wire, { status: 200, losesAnswers: true });
    expect(await failure()).toBe(false);
    wire.losesAnswers = false;
    await Promise.all([takeAndSend(root), takeAndSend(root)]);
    expect([total(counts()), activityWaits(root)]).toEqual([3, false]);
  });

  test('behind a proxy that takes only small bodies', async () => {
    const { root, forge, wire, counts } = await enrolled();
    wire.maxBytes = 16_384;
    forge({ counts: times(200, (index) => row(`h${index}.test`)) });
    await takeAndSend(root);
    expect([counts().length, total(counts())]).toEqual([200, 200]);
  });

  test('after the clock is set back', async () => {
    const { root, forge, counts, own } = await enrolled();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 400 * DAY_MS });
    forge({ counts: [row('a.test')] });
    await takeAndSend(root);
    vi.setSystemTime(Date.now() - 400 * DAY_MS);
    forge({ counts: [row('a.test')] });
    await takeAndSend(root);
    expect([total(counts()), own().counts]).toEqual([2, [row('a.test', { count: 2 })]]);
  });
});

test('a new enrolment does not send the queue of the one before', async () => {
  const { root, forge, counts } = await enrolled();
  forge({ counts: [row('before.test')] });
  await takeNotes(root);
  writeIdentity(root, { ...readIdentity(root), device: randomUUID() });
  forge({ counts: [row('after.test')] });
  await takeAndSend(root);
  expect(counts()).toMatchObject([{ target: 'after.test:443' }]);
});

test.each(['retired', 'revoked'])(
  'a %s device calls nobody, and still shows its accounts their own',
  async (state) => {
    const { root, forge, wire, own } = await enrolled();
    writeLedger(root, { ...EMPTY_LEDGER, [state]: true });
    forge({ counts: [row('a.test')] });
    await takeAndSend(root);
    expect([wire.requests, total(own().counts)]).toEqual([0, 1]);
  },
);

test("someone who is given another's uid does not see that account's history", async () => {
  const { root, forge, accounts, own } = await enrolled();
  forge({ counts: [row('before.test')] });
  await takeNotes(root);
  accounts({ newcomer: OWN });
  forge({ counts: [row('after.test')] });
  await takeNotes(root);
  expect(own().counts).toMatchObject([{ target: 'after.test:443' }]);
});
