// `status` against the real client, on enrolled devices with generated extensions and variables.
import { mapLocks } from '@lockstep/model';
import { describe, expect, test } from 'vitest';
import type { ExtensionCase } from './differential/extensions/case.js';
import { CONFINING, disagreements, outcomesOf } from './differential/extensions/compare.js';
import { generateExtensionCase } from './differential/extensions/generate.js';
import {
  observeExtensions,
  statusIn,
  type ExtensionObservation,
  type Status,
} from './differential/extensions/observe.js';
import { journalled, readCases } from './differential/journal.js';
import { howToReplay, OPTIONS } from './differential/options.js';

/** A case here takes as long as this many cases of settings. */
const COST = 4;
/** One round of the generator's policies. */
const ENOUGH_FOR_SHARES = 10;

const { count, seed, journal, replay } = OPTIONS;
const cases: ExtensionCase[] = replay
  ? readCases(replay, 'attempts')
  : Array.from({ length: Math.ceil(count / COST) }, (_, index) => generateExtensionCase(seed, index));
const identityOf = ({ policy, attempts, files, calls }) => JSON.stringify([policy, attempts, files, calls]);
const observe = journalled('attempts', observeExtensions, identityOf, journal);
const seen: [ExtensionObservation, Status][] = [];

test.for(cases)('status agrees with the client on $id', async (each, { onTestFailed }) => {
  onTestFailed(() => console.error(howToReplay(each)));
  const [observation, status] = await Promise.all([observe(each), statusIn(each)]);
  seen.push([observation, status]);
  expect(disagreements(observation, status)).toEqual([]);
});

test('attempts get out, stay in and are blocked, and locks both hold and break', () => {
  const judged = seen.map(([observation, status]) => ({
    outcomes: outcomesOf(observation, status),
    isHeld: CONFINING.every((lock) => status.locks[lock].state === 'held'),
  }));
  const outcomes = judged.flatMap((each) => each.outcomes);
  const total = (matches) => outcomes.filter(matches).length;
  const breaches = ({ did, said }) => did === 'got-out' && said !== 'permitted';
  const ranConfined = ({ did, said }) => did === 'stayed-in' && said === 'confined';
  const figures = {
    cases: seen.length,
    casesBreached: judged.filter((each) => each.outcomes.some(breaches)).length,
    casesHeld: judged.filter(({ isHeld }) => isHeld).length,
    casesHeldWhileRunning: judged.filter((each) => each.isHeld && each.outcomes.some(ranConfined)).length,
    attempts: seen.flatMap(([{ attempts }]) => attempts).length,
    gotOut: total(breaches),
    gotOutByVariable: total((outcome) => breaches(outcome) && outcome.attempt.variable),
    gotOutPermitted: total(({ did, said }) => did === 'got-out' && said === 'permitted'),
    ranConfined: total(ranConfined),
    blocked: total(({ said }) => said === 'blocked'),
    unconfinedButIn: total(({ did, said }) => did !== 'got-out' && said === 'unconfined'),
    disagreements: seen.flatMap((pair) => disagreements(...pair)).length,
  };
  console.log(figures);
  expect(figures.cases).toBe(cases.length);
  if (replay || cases.length < ENOUGH_FOR_SHARES) return;
  expect(figures.casesBreached / figures.cases).toBeGreaterThanOrEqual(0.2);
  expect(figures.casesHeldWhileRunning / figures.cases).toBeGreaterThanOrEqual(0.2);
  expect(figures.ranConfined / figures.attempts).toBeGreaterThanOrEqual(0.1);
  expect(figures.gotOutByVariable).toBeGreaterThan(0);
  expect(figures.blocked).toBeGreaterThan(0);
});

describe('the comparison', () => {
  const attempts = [{ id: 'try0', what: 'hook with args', scope: 'project' }];
  const after = (...deeds) => ({ attempts, deeds: { try0: deeds } }) as ExtensionObservation;
  const [gotOut, stayedIn] = [after('started', 'read', 'reached', 'finished'), after('started', 'finished')];
  const saying = (lock, extension?) =>
    ({
      locks: mapLocks(() => ({ state: lock })),
      findings: [],
      extensions: extension ? [{ program: 'try0', ...extension }] : [],
    }) as Status;

  test('fails a lock that is held over an attempt that got out, unless it is listed as permitted', () => {
    expect(disagreements(gotOut, saying('held', { state: 'unconfined' }))).toHaveLength(3);
    expect(disagreements(gotOut, saying('held', { state: 'unconfined', permitted: true }))).toEqual([]);
    expect(disagreements(gotOut, saying('broken', { state: 'unconfined' }))).toEqual([]);
  });

  test('fails a wrong state or a missing entry even where the locks are broken', () => {
    expect(disagreements(gotOut, saying('broken', { state: 'confined' }))).toHaveLength(1);
    expect(disagreements(stayedIn, saying('broken', { state: 'blocked' }))).toHaveLength(1);
    expect(disagreements(stayedIn, saying('broken'))).toHaveLength(1);
    expect(disagreements(stayedIn, saying('held', { state: 'confined' }))).toEqual([]);
  });

  test('gets the same case from the same seed, and another from another', () => {
    expect(generateExtensionCase('a', 0)).toEqual(generateExtensionCase('a', 0));
    expect(generateExtensionCase('a', 0).files).not.toEqual(generateExtensionCase('b', 0).files);
  });
});
