import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PURE } from '../.dependency-cruiser.js';

/** A file, what it imports, and the rule that refuses that, if one does. */
const IMPORTS = [
  ['libs/policy/src/a.ts', '@lockstep/targets', null],
  ['libs/settings/src/a.ts', '@lockstep/trust', 'libs-one-way'],
  ['libs/policy/src/b.ts', '../../targets/src/index.js', 'by-name-only'],
  ['libs/policy/src/c.ts', 'node:path', null],
  ['libs/policy/src/d.ts', 'node:fs', 'pure-libs'],
  ['libs/novel/src/a.ts', 'node:fs', 'lib-has-a-place'],
  ['libs/proof/src/a.ts', './missing.js', 'resolvable'],
  ['apps/console/src/a.ts', '@lockstep/trust', 'libs-one-way'],
  ['apps/agent/src/a.ts', 'typeorm', 'server-packages'],
  ['apps/agent/src/host/a.ts', '../daemon/deep/a.js', 'folders-one-way'],
  ['apps/agent/src/daemon/deep/a.ts', '../../state/a.js', null],
  ['apps/agent/src/state/a.ts', 'node:fs', null],
  ['apps/agent/src/novel/a.ts', 'node:fs', 'folder-has-a-place'],
  ['apps/cli/src/a.ts', '../../agent/src/a.js', 'by-name-only'],
  ['apps/cli/src/self.ts', './self.js', 'no-file-circle'],
  ['apps/server/src/audit/index.ts', './inner.js', null],
  ['apps/server/src/audit/inner.ts', 'typeorm', null],
  ['apps/server/src/keys/a.ts', '../audit/index.js', null],
  ['apps/server/src/keys/b.ts', '../audit/inner.js', 'server-entry-only'],
  ['libs/runtime/src/left/a.ts', '../right/b.js', null],
  ['libs/runtime/src/right/a.ts', '../left/b.js', null],
];
const EMPTY = ['targets/src/index', 'trust/src/index', 'runtime/src/left/b', 'runtime/src/right/b'];

test('each import rule refuses what it should, and nothing else', () => {
  const tree = mkdtempSync(join(tmpdir(), 'lockstep-imports-'));
  onTestFinished(() => rmSync(tree, { recursive: true }));
  copyFileSync('tsconfig.json', join(tree, 'tsconfig.json'));
  const write = (file, text) => {
    mkdirSync(dirname(join(tree, file)), { recursive: true });
    writeFileSync(join(tree, file), text);
  };
  for (const [file, target] of IMPORTS) write(file, `import type { A } from '${target}';`);
  for (const file of EMPTY) write(`libs/${file}.ts`, '');

  const { stdout } = spawnSync(
    resolve('node_modules/.bin/depcruise'),
    ['--config', resolve('.dependency-cruiser.js'), '--output-type', 'json', 'apps', 'libs'],
    { cwd: tree, encoding: 'utf8' },
  );

  const found = JSON.parse(stdout).summary.violations.map(({ from, rule }) => `${from} ${rule.name}`);
  const expected = IMPORTS.flatMap(([file, , rule]) => (rule ? [`${file} ${rule}`] : []));
  expect(found.filter((line) => !line.endsWith('no-folder-circle')).sort()).toEqual(expected.sort());
  expect(found).toContain('libs/runtime/src/left no-folder-circle');
});

test('the pure libs read no clock, environment or network, none of which needs an import', () => {
  const files = readdirSync('libs', { recursive: true, encoding: 'utf8' })
    .map((path) => `libs/${path.replaceAll('\\', '/')}`)
    .filter((path) => new RegExp(PURE).test(path) && /(?<!\.test|\.fixture)\.ts$/.test(path));
  const impure = /\bDate\.now\(|\bnew Date\(\)|\bprocess\.\w|\bfetch\(/;

  expect(files).toContain('libs/trust/src/store.ts');
  expect(files.filter((path) => impure.test(readFileSync(path, 'utf8')))).toEqual([]);
});
