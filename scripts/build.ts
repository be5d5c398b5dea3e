// Builds the programs into dist/apps. With arguments, builds only those: `npm run build -- agent cli`.
import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build, type BuildOptions, type Plugin } from 'esbuild';

/** Of these libs a program gets only the files that it uses, so a proof does not bring the policy reader along. */
const onlyWhatIsUsed: Plugin = {
  name: 'only-what-is-used',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\// }, ({ importer, path, resolveDir }) =>
      /libs[\\/](policy|proof)[\\/]src[\\/]index\.ts$/.test(importer)
        ? { path: join(resolveDir, path.replace(/\.js$/, '.ts')), sideEffects: false }
        : undefined,
    ),
};

const bundled: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  mainFields: ['module', 'main'],
  // Both find native files beside their own code.
  external: ['fs-native-extensions', '@anthropic-ai/sandbox-runtime'],
  plugins: [onlyWhatIsUsed],
};
const commonJs: BuildOptions = { ...bundled, format: 'cjs', outExtension: { '.js': '.cjs' } };
/** What a proof on srt runs in its namespace. It lies beside each program that proves. */
const PROVER = { prover: 'libs/proof/src/srt/prover.ts' };

const programs: Record<string, () => Promise<unknown>> = {
  server: () => {
    const nest = createRequire(import.meta.url).resolve('@nestjs/cli/bin/nest.js');
    return promisify(execFile)(process.execPath, [nest, 'build', 'server']);
  },
  cli: () =>
    Promise.all([
      build({
        ...bundled,
        entryPoints: ['apps/cli/src/main.ts'],
        outdir: 'dist/apps/cli',
        format: 'esm',
        // The CommonJS libraries in the bundle call `require` for Node's own modules.
        banner: {
          js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
        },
      }),
      build({ ...commonJs, entryPoints: PROVER, outdir: 'dist/apps/cli' }),
    ]),
  agent: () =>
    build({
      ...commonJs,
      entryPoints: {
        main: 'apps/agent/src/main.ts',
        scanner: 'apps/agent/src/scanner/main.ts',
        conductor: 'apps/agent/src/prove/conductor.ts',
        ...PROVER,
      },
      outdir: 'dist/apps/agent',
    }),
};

const asked = process.argv.slice(2);
await Promise.all(
  (asked.length > 0 ? asked : Object.keys(programs)).map(async (name) => {
    const program = programs[name];
    if (!program)
      throw new Error(`No program is called ${name}. Choose from: ${Object.keys(programs).join(', ')}.`);
    await program();
  }),
);
