// Builds the agent into a folder, for dist/apps and for the self-contained agent alike.
import { readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build, type BuildOptions, type Metafile, type Plugin } from 'esbuild';
import { commonJs, COMPACT, PROVER, srtBundle } from './bundles.js';
import { directImports } from './direct-imports.js';
import { buildChunks, precompile, SPLIT } from './split-bundles.js';

/** What the entry of `run` reads late. */
const AFTER_RUN = {
  'launch-program': 'apps/agent/src/launch/program.ts',
  'launch-steps': 'apps/agent/src/launch/helper/steps.ts',
  'launch-supervisor': 'apps/agent/src/launch/start/supervisor.ts',
};

/** These share their code through chunks, so a command reads only what it uses, and `import()` reads it late. */
const COMMANDS = {
  commands: 'apps/agent/src/commands.ts',
  daemon: 'apps/agent/src/daemon/main.ts',
  ...AFTER_RUN,
};

export const SPLIT_COMMANDS = { entryPoints: COMMANDS, ...SPLIT } as const;

const lateApart: Plugin = {
  name: 'late-apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
      const file = resolve(resolveDir, path.replace(/\.js$/, '.ts'));
      const [name] = Object.entries(AFTER_RUN).find(([, entry]) => resolve(entry) === file) ?? [];
      return kind === 'dynamic-import' && name ? { path: `./${name}.cjs`, external: true } : undefined;
    }),
};

/** One small file with no bytecode, which is read sooner than chunks are, or than bytecode is checked. */
export const RUN = {
  ...commonJs,
  ...COMPACT,
  entryPoints: { run: 'apps/agent/src/launch/main.ts' },
  plugins: [lateApart, directImports, ...commonJs.plugins],
} satisfies BuildOptions;

/** V8 refuses bytecode that was made under other flags, so this must be the limit that the scanner is started with. */
export const SCANNER_HEAP = '--max-old-space-size=1024';

const CHILDREN = {
  'proof-process': 'apps/agent/src/proof/proof-process.ts',
  'scratch-installer': 'apps/agent/src/proof/scratch-installer.ts',
  ...PROVER,
};

interface AgentBuild {
  folder: string;
  /** The first scripts, by their bundles' names. */
  first: Record<string, string>;
  options?: Pick<BuildOptions, 'external' | 'plugins'>;
  /** The Node that will run the agent, and its flags. Null if it cannot run here. */
  node: readonly [string, ...string[]] | null;
}

export async function buildAgent({ folder, first, options, node }: AgentBuild): Promise<Metafile[]> {
  const shared = { ...commonJs, ...options, outdir: folder, metafile: true } as const;
  const [commands, ...others] = await Promise.all([
    buildChunks({ ...shared, entryPoints: COMMANDS }),
    build({ ...RUN, outdir: folder, metafile: true }),
    build({ ...shared, entryPoints: { ...first, ...CHILDREN } }),
    build({ ...shared, ...COMPACT, entryPoints: { scanning: 'apps/agent/src/scan/scanner/main.ts' } }),
    build({ ...srtBundle, outfile: join(folder, 'srt.cjs'), metafile: true }),
  ]);
  const { chunks } = commands;
  removeOldChunks(folder, chunks);
  if (node) {
    await Promise.all([
      precompile(node, [...chunks, join(folder, 'srt.cjs')]),
      precompile([...node, SCANNER_HEAP], [join(folder, 'scanning.cjs')]),
    ]);
  }
  return [commands, ...others].map(({ metafile }) => metafile);
}

function removeOldChunks(folder: string, chunks: readonly string[]): void {
  for (const name of readdirSync(folder)) {
    const [hash] = /-[A-Z\d]{8}\./.exec(name) ?? [];
    if (hash && !chunks.some((chunk) => chunk.includes(hash))) rmSync(join(folder, name));
  }
}
