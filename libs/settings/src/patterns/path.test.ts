import { expect, it } from 'vitest';
import { anchorPath, anchorRulePath, anchorsFor, coversPath, matchPath, takesEffect } from './path.js';

const user = anchorsFor('user', '/h/.claude/settings.json', { home: '/h', project: '/p' });
const pattern = (text) => anchorPath(text, user);

it.each([
  ['/x/', '/x', '/h/.claude/x'],
  ['//x/**', '/x', '/x'],
  ['~/x/../y', '/h/y', '/h/y'],
  ['./x', '/h/.claude/x', '/p/x'],
  ['$HOME/x', '/h/.claude/$HOME/x', '/p/$HOME/x'],
])("anchors a user's %s at %s in a sandbox list, and at %s in a permission rule", (text, inList, inRule) => {
  expect([pattern(text).path, anchorRulePath(text, user).path]).toEqual([inList, inRule]);
});

it.each([
  ['/a', '/a/b', '/a'],
  ['/a', '/ab', null],
  ['/', '/a', '/'],
  ['/a/*.pem', '/a/b/k.pem', null],
  ['/a/**/*.pem', '/a/k.pem', '/a/k.pem'],
  ['/a/**/.e?v', '/a/b/c/.env/f', '/a/b/c/.env'],
  ['/a/[b-d]', '/a/c', '/a/c'],
  ['/a/[^b-d]', '/a/c', null],
  [`/a/${'*a'.repeat(40)}b`, `/a/${'a'.repeat(200)}`, null],
])('matches %s against %s', (text, path, named) => expect(matchPath(pattern(text), path)).toBe(named));

it('covers by whole segments', () => {
  expect(coversPath(pattern('/a'), pattern('/a/**/*.pem'))).toBe(true);
  expect(coversPath(pattern('/a/b'), pattern('/a/b*'))).toBe(false);
});

it('knows which wildcards Linux skips', () => {
  const effect = (text, access, platform) => takesEffect(pattern(text), access, platform);
  expect([
    effect('/a/*.pem', 'read', 'linux'),
    effect('/a/**', 'write', 'linux'),
    effect('/**/*.pem', 'read', 'macos'),
  ]).not.toContain(false);
  expect([effect('/**/*.pem', 'read', 'linux'), effect('/a/*', 'write', 'wsl')]).not.toContain(true);
});
