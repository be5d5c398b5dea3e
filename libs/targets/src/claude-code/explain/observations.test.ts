import { describe, expect, it } from 'vitest';
import { NEXT_STEP } from '../../next-step.fixture.js';
import {
  DROP_INS,
  explainCase,
  FILES,
  predict,
  readCases,
  source,
  sourcesOf,
} from './observations.fixture.js';

const recorded = readCases('client-observations.json');
const byId = (id) => recorded.find((each) => each.id === id);
const observed = ({ probes }) => probes.map((probe) => probe.observed);
const CONFINED = ['blocked', 'sandboxed'];

describe('explain agrees with the real client', () => {
  const filesOnly = recorded.filter(({ context }) => !context);

  it('is held to all 336 probes that follow from files alone', () => {
    expect(filesOnly.flatMap(observed)).toHaveLength(336);
  });

  it.each(filesOnly)('$id: $note', (each) => {
    expect(predict(each)).toEqual(observed(each));
  });

  it.each(readCases('client-edge-cases.json'))('on the edge case $id, or says unknown', (each) => {
    const seen = observed(each);
    const predicted = predict(each);
    expect(predicted.map((outcome, at) => (outcome === 'unknown' ? seen[at] : outcome))).toEqual(seen);
    expect(predicted.filter((outcome) => outcome === 'unknown').length).toBeLessThan(seen.length);
  });

  it.each(recorded.filter(({ context }) => context?.missingFromPath))('$id: $note', (each) => {
    const missing = each.context.missingFromPath.filter(
      (program) => program !== 'rg' && !each.files.managed.sandbox[`${program}Path`],
    );
    const sandbox = missing.length > 0 ? { state: 'missing', reason: 'gone', fix: 'Install it.' } : undefined;
    expect(predict(each, { sandbox })).toEqual(observed(each));
  });

  it.each(['a14', 'f13', 'e08', 'e08b', 'e31', 'e32', 'e45', 'e49', 'e50', 'e55', 'e92'])(
    'where the context of %s changes nothing',
    (id) => expect(predict(byId(id))).toEqual(observed(byId(id))),
  );

  it.each([
    ['g08', FILES.managed],
    ['g08b', FILES.managed],
    ['g08c', `${DROP_INS}/a.json`],
    ['g08d', `${DROP_INS}/a.json`],
  ])('in %s, where %s is unreadable', (id, file) => {
    const sources = sourcesOf(byId(id).files).map((each) =>
      each.file === file ? { ...each, state: 'unreadable', reason: 'only root may read it' } : each,
    );
    expect(predict(byId(id), { sources })).toEqual(observed(byId(id)));
  });

  it.each([
    ['g08e', source('managed', FILES.managed, '')],
    ['f12', source('managed', `${DROP_INS}/z.json`, { sandbox: { enabled: false } }, 'drop-in')],
  ])('in %s, where a managed file is a link', (id, linked) => {
    const sources = [...sourcesOf(byId(id).files), linked];
    expect(predict(byId(id), { sources })).toEqual(observed(byId(id)));
  });
});

describe('explain says unknown where files cannot tell', () => {
  const helped = recorded.filter(({ files }) =>
    JSON.stringify([files.managed, files.dropIns]).includes('policyHelper'),
  );

  it.each([...helped, ...['e53', 'e54', 'e74'].map(byId)])('$id: $note', (each) => {
    expect(new Set(predict(each))).toEqual(new Set(['unknown']));
  });

  it.each([
    ['as recorded', {}],
    ['on macOS', { platform: 'macos' }],
    ['beside an old client', { clients: [{ path: '/claude', version: '2.0.77' }] }],
    ['with a sandbox that was not tried', { sandbox: { state: 'unknown', reason: 'it took too long' } }],
    [
      'with a file that was not read',
      { sources: [{ scope: 'user', file: '/f', state: 'unscanned', reason: 'it is huge' }] },
    ],
  ])('and names a next step each time, for every recorded case %s', (_, more) => {
    const doubts = [...recorded, ...readCases('client-edge-cases.json'), ...readCases('client-corners.json')]
      .flatMap((each) => explainCase(each, more))
      .filter(({ outcome }) => outcome === 'unknown');
    expect(doubts).not.toEqual([]);
    expect(
      [...new Set(doubts.map(({ reason }) => reason))].filter((reason) => !NEXT_STEP.test(reason)),
    ).toEqual([]);
  });

  it('relies on no confinement by a remote cache that the client ignored', () => {
    const each = byId('i27');
    const [[file, content]] = Object.entries(each.context.extraFiles) as any;
    const predicted = predict(each, {
      sources: [...sourcesOf(each.files), source('managed', file, content, 'remote')],
    });
    const wronglyConfined = predicted.filter(
      (outcome, at) => CONFINED.includes(outcome) && outcome !== observed(each)[at],
    );
    expect(wronglyConfined).toEqual([]);
    expect(predicted[0]).toBe('sandboxed');
  });
});
