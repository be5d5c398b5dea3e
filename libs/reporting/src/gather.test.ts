import { ApiError } from '@lockstep/protocol';
import { expect, test } from 'vitest';
import { observedOf } from './figures/records-page.js';
import { devicePages } from './gather.js';

/** Each page names the cursor that it was asked for under. */
async function read(links: Record<string, [next: string | null, afterNext?: string]>) {
  const [asked, given]: [string[], unknown[]] = [[], []];
  const devices = async ({ cursor = 'first' }) => {
    asked.push(cursor);
    if (!links[cursor]) throw new Error(`No page ${cursor}.`);
    const [next, afterNext] = links[cursor];
    return { items: [cursor] as any[], trend: [], revisionTimes: [], next, afterNext };
  };
  for await (const { items } of devicePages({ devices }, { from: '', to: '', label: [] }))
    given.push([items[0], asked.length]);
  return { asked, given };
}

test('two pages are asked for ahead, and none twice', async () => {
  expect(await read({ first: ['a', 'b'], a: ['b', 'c'], b: ['c'], c: [null] })).toEqual({
    asked: ['first', 'a', 'b', 'c'],
    given: [
      ['first', 3],
      ['a', 4],
      ['b', 4],
      ['c', 4],
    ],
  });
});

test('a page that was asked for ahead is dropped when the fleet has changed, even if it failed', async () => {
  const { given } = await read({ first: ['a', 'stale'], a: ['b', 'failing'], stale: [null], b: [null] });
  expect(given.flat().filter((each) => typeof each === 'string')).toEqual(['first', 'a', 'b']);
  await expect(read({ first: ['a', 'failing'], a: ['failing'] })).rejects.toThrow('failing');
});

test('a history that is not as a server stores it is a bad reply', () => {
  const facts = {} as any;
  expect(observedOf(facts, '[[[1,2,0],[3,4,1,5]],[[1,null]],[[2,3]],null]')).toEqual({
    facts,
    cover: [
      [1, 2, 0],
      [3, 4, 1, 5],
    ],
    behind: [[1, null]],
    gaps: [[2, 3]],
    leaseEndsMs: null,
  });
  for (const times of ['', '[[[1,"2",0]],[],[],null]', '[[[1,2,7]],[],[],1]'])
    expect(() => observedOf(facts, times)).toThrow(ApiError);
  expect(() => observedOf(undefined, '[[],[],[],null]')).toThrow(ApiError);
});
