import { expect, it } from 'vitest';
import { matchesWildcard } from '../patterns/wildcard.js';
import { OUTSIDE_ROUTES } from '../outside-routes.js';
import { SETTINGS, settingFor, strictestValueOf } from './index.js';
import { OTHER_KEYS } from './other-keys.js';

it('lists each key once, with a default that fits its schema', () => {
  expect(new Set(SETTINGS.map(({ key }) => key)).size).toBe(SETTINGS.length);
  const misfits = SETTINGS.filter(
    (each) => each.default !== undefined && !each.schema.safeParse(each.default).success,
  );
  expect(misfits).toEqual([]);
});

it('locks a key only by a managed-only switch', () => {
  const switches = SETTINGS.flatMap(({ lockedBy }) => (lockedBy ? [settingFor(lockedBy)] : []));
  expect(switches).toEqual(
    switches.map(() => expect.objectContaining({ kind: 'boolean', scopes: ['managed'] })),
  );
});

it('gives each key to one route alone', () => {
  const keys = OUTSIDE_ROUTES.flatMap((route) => route.keys);
  const shared = keys.filter((key) => keys.filter((pattern) => matchesWildcard(pattern, key)).length > 1);
  expect(shared).toEqual([]);
});

it('has one row for a key across both parts of the table', () => {
  const keys = [...SETTINGS, ...OTHER_KEYS].map(({ key }) => key);
  expect(keys.filter((key, at) => keys.indexOf(key) !== at)).toEqual([]);
});

it('gives a strictest value of the right type to each key that fails closed or closes a route', () => {
  const closers = SETTINGS.flatMap((each) => [
    ...(each.failsClosed ? [each] : []),
    ...(each.opensRoute && (each.lockedBy ?? each.kind !== 'list')
      ? [settingFor(each.lockedBy ?? each.key)!]
      : []),
  ]);
  expect(closers.filter((each) => !each.schema.safeParse(strictestValueOf(each)).success)).toEqual([]);
});

it('pins a key to its strictest value, where it has one', () => {
  const looser = SETTINGS.filter(
    (each) => each.pin && each.scale && each.pin.value !== strictestValueOf(each),
  );
  expect(looser).toEqual([]);
});
