import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { Root } from './root.js';

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'lockstep-')));
afterAll(() => rmSync(folder, { recursive: true }));
mkdirSync(join(folder, 'a'));
const links = { absolute: '/etc', up: '../../../../etc', spelt: join(folder, 'etc'), loop: 'loop' };
for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, 'a', name));
const root = Root.open(folder);

test.each(['/etc/x', '/../../etc/x', '/a/absolute/x', '/a/up/x', '/a/spelt/x'])(
  '%s stays under the root',
  (path) => {
    expect(root.host(path)).toBe(join(folder, 'etc/x'));
  },
);

test('a link loop is an error', () => {
  expect(() => root.host('/a/loop')).toThrow('Too many links');
});

test('a host path is shown as it looks from inside', () => {
  expect(root.inside(join(folder, 'a'))).toBe('/a');
  expect(root.inside(`${folder}-other`)).toBeNull();
});
