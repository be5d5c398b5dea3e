import { expect, test } from 'vitest';
import { diffPolicies } from './diff/diff.js';
import { codes, compile, contentOf, json, locked } from './policy.fixture.js';

const source = (header: object, settings = {}) => json({ name: 'p', ...header, settings: locked(settings) });
const policy = (header: object, settings = {}) => contentOf(source(header, settings));
const family = (parent: object, child: object) =>
  compile(source(parent), json({ name: 'c', extends: 'p', priority: 1, ...child, settings: {} }, 'c.json'));

test('a policy that does not learn has no trace of the key, so its digest stays', () => {
  expect(policy({ learn: false })).toEqual(policy({}));
  expect(policy({})).not.toHaveProperty('learn');
  expect(codes(compile(source({ learn: 'soon' })))).toEqual(['error wrong-type']);
});

test('a child learns if its parent does, unless it says otherwise', () => {
  const learns = (parent: object, child: object) => family(parent, child).policies[1]!.content.learn;
  expect(learns({ learn: true }, {})).toBe(true);
  expect(learns({ learn: true }, { learn: false })).toBeUndefined();
  expect(learns({}, { learn: true })).toBe(true);
});

test('starting to learn widens, and stopping tightens', () => {
  const [enforced, learning] = [policy({}), policy({ learn: true })];
  expect(diffPolicies(enforced, learning)).toMatchObject({ verdict: 'widens', changes: [{ key: 'learn' }] });
  expect(diffPolicies(learning, enforced)).toMatchObject({
    verdict: 'tightens',
    changes: [{ key: 'learn' }],
  });
  expect(diffPolicies(learning, learning).verdict).toBe('same');
});
