import { expect, test } from 'vitest';
import {
  AUDIT_RANGE,
  CHAIN_START,
  CHECKPOINT,
  CHECKPOINT_ACTION,
  hashOfEvent,
  hashOfKeys,
  sealOf,
} from './audit-chain.js';
import { verifyAuditExport } from './audit-verifier.js';
import { firstEra, newSigner, nextEra, NOW, type Era } from './keys.fixture.js';
import { signStatement } from './statement.js';

const at = NOW.toISOString();
const era = await firstEra();

function chain(contents: object[]) {
  let previous = CHAIN_START;
  return contents.map((content, index) => {
    const event = {
      at,
      actor: 'admin',
      action: 'a',
      subject: 's',
      details: {},
      ...content,
      id: index + 1,
      previous,
    };
    previous = hashOfEvent(event);
    return { ...event, hash: previous };
  });
}

async function exportOf(events: ReturnType<typeof chain>, { bundle, signer }: Era) {
  const [count, head] = [events.length, events.at(-1)!.hash];
  const range = {
    from: null,
    to: null,
    first: 1,
    last: count,
    count,
    previous: CHAIN_START,
    head,
    exportedAt: at,
    keysHash: hashOfKeys(bundle),
  };
  const signed = await signStatement(AUDIT_RANGE, range, signer);
  return [{ type: 'lockstep-audit-export', keys: bundle, signed }, ...events, sealOf(range, signed)].map(
    (line) => JSON.stringify(line),
  );
}

const signed = await signStatement(
  CHECKPOINT,
  { last: 2, head: chain([{}, {}])[1]!.hash, signedAt: at },
  era.signer,
);
const contents = [{}, {}, { action: CHECKPOINT_ACTION, details: { signed } }, {}, {}];
const events = chain(contents);
const lines = await exportOf(events, era);
const places = lines.map((_, index) => index);
const faultAt = async (changed: string[]) => ((await verifyAuditExport(changed)) as any).line;

test('an export verifies, pinned to its root and to no other', async () => {
  expect(await verifyAuditExport([...lines, ''], { root: era.root.id })).toMatchObject({
    value: { count: 5, root: era.root.id, checkpoints: { verified: 1, revoked: 0 } },
  });
  expect(await verifyAuditExport(lines, { root: era.signer.id })).toMatchObject({ code: 'root-mismatch' });
});

test.each(places)('removing, repeating or cutting off line %i + 1 names it', async (place) => {
  const line = lines[place]!;
  expect(await faultAt(lines.toSpliced(place, 1))).toBe(place + 1);
  expect(await faultAt(lines.toSpliced(place, 0, line))).toBe(place + 2);
  expect(await faultAt(lines.toSpliced(place, 0, ''))).toBe(place + 1);
  expect(await faultAt(lines.slice(0, place))).toBe(place + 1);
  expect(await faultAt(lines.slice(place + 1))).toBe(1);
  expect(await faultAt([...lines.slice(0, place), line.slice(0, -5)])).toBe(place + 1);
});

test.each(places.slice(1))('swapping line %i with the next names it', async (line) => {
  expect(await faultAt(lines.toSpliced(line - 1, 2, lines[line]!, lines[line - 1]!))).toBe(line);
});

test.each(places)('an edit anywhere in line %i + 1 names it', async (place) => {
  const line = lines[place]!;
  const edits = ['{"note":1,', '{"actor":"x",', '{"__proto__":{},'].map((start) => start + line.slice(1));
  for (let column = 0; column < line.length; column += 13) {
    edits.push(line.slice(0, column) + (line[column] === '1' ? '2' : '1') + line.slice(column + 1));
  }
  for (const edit of edits) expect(await faultAt(lines.with(place, edit))).toBe(place + 1);
});

test('a history with new hashes fails at the next signature, even when the server exports it', async () => {
  const rewritten = (place: number) => chain(contents.with(place, { actor: 'x' } as any));
  expect(await verifyAuditExport(await exportOf(rewritten(0), era))).toMatchObject({
    code: 'rewritten',
    line: 4,
  });
  const tail = [lines[0]!, ...rewritten(3).map((event) => JSON.stringify(event)), lines[6]!];
  expect(await verifyAuditExport(tail)).toMatchObject({ code: 'rewritten', line: 7 });

  const contains = events[3]!.hash;
  expect(await verifyAuditExport(lines, { contains })).toMatchObject({ ok: true });
  expect(await verifyAuditExport(await exportOf(rewritten(3), era), { contains })).toMatchObject({
    code: 'not-contained',
  });
});

test('an export outlasts rotations, but a revoked key vouches for nothing', async () => {
  const rotated = await nextEra(era, { newRoot: await newSigner() });
  expect(await verifyAuditExport(lines, { root: rotated.root.id, keys: rotated.bundle })).toMatchObject({
    ok: true,
  });
  const revoked = await nextEra(rotated, { revoke: [era.signer.id] });
  expect(await verifyAuditExport(lines, { keys: revoked.bundle })).toMatchObject({
    code: 'revoked-key',
    line: 1,
  });
  expect(await verifyAuditExport(await exportOf(events, revoked), { root: era.root.id })).toMatchObject({
    value: { checkpoints: { verified: 0, revoked: 1 } },
  });
});
