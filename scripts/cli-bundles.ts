// Builds `lockstep` into dist/apps/cli.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { commonJs, PROVER, srtBundle } from './bundles.js';
import { buildChunks, precompile } from './split-bundles.js';

const FOLDER = 'dist/apps/cli';

export async function buildCli(): Promise<void> {
  // Chunks are named by their content, so old ones would pile up.
  rmSync(FOLDER, { recursive: true, force: true });
  const srt = join(FOLDER, 'srt.cjs');
  const [{ chunks }] = await Promise.all([
    buildChunks({ entryPoints: ['apps/cli/src/commands.ts'], outdir: FOLDER }),
    build({ ...commonJs, entryPoints: { main: 'apps/cli/src/main.ts', ...PROVER }, outdir: FOLDER }),
    build({ ...srtBundle, outfile: srt }),
  ]);
  await precompile([process.execPath], [...chunks, srt]);
}
