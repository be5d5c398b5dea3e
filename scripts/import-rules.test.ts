import { expect, test } from 'vitest';
import { breaches } from './import-rules.js';

test.each([
  ['libs/policy/src/a.ts', '@lockstep/targets', '@lockstep/targets'],
  ['libs/trust/src/a.ts', '@lockstep/settings', '@lockstep/targets'],
  ['libs/proof/src/a.ts', '@lockstep/runtime', '@lockstep/protocol'],
  ['libs/effective/src/a.ts', 'node:path', 'node:fs'],
  ['apps/agent/src/a.ts', '@lockstep/protocol', 'typeorm'],
  ['apps/console/src/a.tsx', '@lockstep/protocol', '@lockstep/disk'],
  ['apps/cli/src/a.ts', './b.js', '../../server/src/b.js'],
])('%s may import %s and not %s', (file, allowed, refused) => {
  expect(breaches(file, [allowed], '')).toEqual([]);
  expect(breaches(file, [refused], '')).toHaveLength(1);
});

test('a pure lib does not read the clock', () => {
  expect(breaches('libs/runtime/src/a.ts', [], 'Date.now()')).toEqual([]);
  expect(breaches('libs/trust/src/a.ts', [], 'Date.now()')).toHaveLength(1);
});
