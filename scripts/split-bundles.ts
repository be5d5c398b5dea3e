// Builds a program whose commands share their code through chunks, so that each reads only what it uses.
import { mkdirSync, writeFileSync } from 'node:fs';
import { build, transform, type BuildOptions, type Metafile } from 'esbuild';
import { commonJs, COMPACT, runStep } from './bundles.js';
import { directImports } from './direct-imports.js';

/** esbuild splits only ES modules, so each chunk is turned into CommonJS afterwards. */
export const SPLIT = { format: 'esm', supported: {}, splitting: true, write: false } as const;

/** `import()` reads its chunk late. */
export async function buildChunks(
  options: BuildOptions & { outdir: string },
): Promise<{ chunks: string[]; metafile: Metafile }> {
  const plugins = [directImports, ...(options.plugins ?? commonJs.plugins)];
  const { outputFiles, metafile } = await build({
    ...commonJs,
    ...options,
    ...SPLIT,
    plugins,
    metafile: true,
  });
  mkdirSync(options.outdir, { recursive: true });
  const { format, platform, target, supported } = commonJs;
  const asCommonJs = { format, platform, target, supported, ...COMPACT, banner: "'use strict';" };
  await Promise.all(
    outputFiles.map(async ({ path, text }) => writeFileSync(path, (await transform(text, asCommonJs)).code)),
  );
  return { chunks: outputFiles.map(({ path }) => path), metafile };
}

/** Writes each bundle's bytecode beside it, for the given Node and its flags. */
export function precompile(node: readonly [string, ...string[]], files: string[]): Promise<void> {
  return runStep(node, 'apps/agent/src/host/bundles/precompile.ts', files, {
    ...process.env,
    NODE_OPTIONS: '',
  });
}
