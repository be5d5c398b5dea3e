import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { srtBundle } from './bundles.js';

test('srt imports node-forge only to terminate TLS, and its bundle loads without it', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'lockstep-bundle-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const outfile = join(folder, 'srt.cjs');
  const { metafile } = await build({ ...srtBundle, outfile, metafile: true });
  const importers = Object.entries(metafile.inputs)
    .filter(([, { imports }]) => imports.some(({ path }) => path.includes('node-forge')))
    .map(([file]) => basename(file));
  // With none, the stand-in can go. A new one may call node-forge where the stand-in would throw.
  expect(importers.sort()).toEqual(['mitm-ca.js', 'mitm-leaf.js']);
  expect(createRequire(import.meta.url)(outfile).SandboxManager.initialize).toBeTypeOf('function');
});
