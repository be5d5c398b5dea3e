// Builds the programs into dist/apps. With arguments, builds only those: `npm run build -- agent cli`.
import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { build, type BuildOptions } from 'esbuild';

const bundled: BuildOptions = { bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' };

const programs: Record<string, () => Promise<unknown>> = {
  server: () => {
    const nest = createRequire(import.meta.url).resolve('@nestjs/cli/bin/nest.js');
    return promisify(execFile)(process.execPath, [nest, 'build', 'server']);
  },
  cli: () =>
    build({
      ...bundled,
      entryPoints: ['apps/cli/src/main.ts'],
      outdir: 'dist/apps/cli',
      format: 'esm',
      mainFields: ['module', 'main'],
      external: ['fs-native-extensions', '@anthropic-ai/sandbox-runtime'],
      // The CommonJS libraries in the bundle call `require` for Node's own modules.
      banner: {
        js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
      },
    }),
  agent: () =>
    build({
      ...bundled,
      entryPoints: { main: 'apps/agent/src/main.ts', scanner: 'apps/agent/src/scanner/main.ts' },
      outdir: 'dist/apps/agent',
      outExtension: { '.js': '.cjs' },
      format: 'cjs',
      mainFields: ['module', 'main'],
      // Both find native files beside their own code.
      external: ['fs-native-extensions', '@anthropic-ai/sandbox-runtime'],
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
