// How esbuild bundles the programs, for dist/apps and for the self-contained agent alike.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build, type BuildOptions, type Plugin } from 'esbuild';

export const SRT = '@anthropic-ai/sandbox-runtime';
export const LIBS = fileURLToPath(new URL('../libs', import.meta.url));

/** Of a lib, a program gets only the files that it uses: `run` builds no schema of the server's routes. */
const onlyWhatIsUsed: Plugin = {
  name: 'only-what-is-used',
  setup(bundler) {
    bundler.onResolve({ filter: /^@lockstep\/\w+$/ }, ({ path }) => ({
      path: join(LIBS, basename(path), 'src/index.ts'),
      sideEffects: false,
    }));
    bundler.onResolve({ filter: /^\.\// }, ({ importer, path, resolveDir }) =>
      /libs[\\/]\w+[\\/]src[\\/]index\.ts$/.test(importer)
        ? { path: join(resolveDir, path.replace(/\.js$/, '.ts')), sideEffects: false }
        : undefined,
    );
  },
};

/** srt is a file of its own, which a program reads only to start a sandbox. */
const srtApart: Plugin = {
  name: 'srt-apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: new RegExp(`^${SRT}(/|$)`) }, ({ kind }) =>
      kind === 'dynamic-import' ? { path: './srt.cjs', external: true } : undefined,
    ),
};

/** node-forge is half of srt, which uses it only to terminate TLS. Lockstep never asks for that. */
const withoutForge: Plugin = {
  name: 'without-forge',
  setup(bundler) {
    bundler.onResolve({ filter: /^node-forge$/ }, ({ path }) => ({ path, namespace: 'absent' }));
    bundler.onLoad({ filter: /./, namespace: 'absent' }, () => ({
      contents: `
        const refuse = () => { throw new Error('This build of srt cannot terminate TLS.'); };
        const absent = new Proxy(function () {}, { get: () => absent, apply: refuse, construct: refuse });
        export default absent;`,
    }));
  },
};

/** srt starts `which` twice for each sandbox, to find programs that Lockstep has given it by their whole paths. */
const withoutWhich: Plugin = {
  name: 'without-which',
  setup: (bundler) =>
    bundler.onLoad({ filter: /sandbox-runtime[\\/]dist[\\/]utils[\\/]which\.js$/ }, ({ path }) => ({
      contents: `${readFileSync(path, 'utf8').replace('export function whichSync', 'function search')}
        import { existsSync } from 'node:fs';
        export const whichSync = (name) => (name.startsWith('/') && existsSync(name) ? name : search(name));`,
    })),
};

export const bundled = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  mainFields: ['module', 'main'],
  // It finds a native file beside its own code.
  external: ['fs-native-extensions'],
  plugins: [onlyWhatIsUsed, srtApart],
} satisfies BuildOptions;

export const commonJs = {
  ...bundled,
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  // `import()` becomes `require`, so Node's loader of ES modules never starts.
  supported: { 'dynamic-import': false },
} satisfies BuildOptions;

/** V8 keeps a script's text in memory. Names stay, for stack traces. */
export const COMPACT = { minifyWhitespace: true, lineLimit: 200 } satisfies BuildOptions;

export const srtBundle = {
  ...commonJs,
  ...COMPACT,
  plugins: [withoutForge, withoutWhich],
  stdin: {
    contents: `
      export { SandboxManager, SandboxRuntimeConfigSchema } from '${SRT}';
      export { createHttpProxyServer } from '${SRT}/dist/sandbox/http-proxy.js';
      export { createSocksProxyServer } from '${SRT}/dist/sandbox/socks-proxy.js';
      export { createMuxProxyServer } from '${SRT}/dist/sandbox/mux-proxy.js';
      export { matchesDomainPatternWithPort } from '${SRT}/dist/sandbox/domain-pattern.js';
      export { generateProxyEnvVars } from '${SRT}/dist/sandbox/sandbox-utils.js';
      export { canonicalizeHost, isValidHost, resolveParentProxy } from '${SRT}/dist/sandbox/parent-proxy.js';
      export { createResolvedAddressGuard, isResolvedAddressDenied } from '${SRT}/dist/sandbox/resolved-address-guard.js';`,
    resolveDir: '.',
  },
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: `'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;` },
} satisfies BuildOptions;

/** What a proof on srt runs in its namespace. It lies beside each program that proves. */
export const PROVER = { prover: 'libs/proof/src/srt/prover.ts' };

/** Runs a step of the build on the given Node with its flags, which bytecode is tied to. */
export async function runStep(
  [node, ...flags]: readonly [string, ...string[]],
  script: string,
  args: string[],
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const { outputFiles } = await build({ ...commonJs, entryPoints: [script], write: false });
  const running = promisify(execFile)(node, [...flags, '-', ...args], { env });
  running.child.stdin?.end(outputFiles[0]?.text);
  await running;
}
