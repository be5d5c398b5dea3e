// Picks the bundle that a command line needs, and loads it and its chunks, with their bytecode where that fits.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { compile, compiledName, SCOPE } from './compiled.js';

/** Where the agent's bundles are: in a folder, or inside its executable. */
export interface BundleSource {
  /** The folder that they seem to lie in. */
  folder: string;
  /** Throws if there is no such file. */
  read(name: string): Buffer;
  /** Loads what is not a bundle. */
  require(name: string): unknown;
}

export function bundlesIn(folder: string, require: BundleSource['require']): BundleSource {
  return { folder, read: (name) => readFileSync(join(folder, name)), require };
}

/** Every scan starts a scanner, so it has bytecode, made under the scanner's own heap limit. */
export function startScanner(bundles: BundleSource): void {
  loaderOf(bundles, { precompiled: true })('./scanning.cjs');
}

export function startAgent(bundles: BundleSource): void {
  const bundle = bundleFor(process.argv.slice(2));
  if (bundle === 'daemon') tuneForLowMemory();
  // Node before 20.19.3 and 22.13 warns that Ed25519 is experimental, which would end up in the output of every hook.
  else process.removeAllListeners('warning');
  // The daemon starts once and stays, so it is better off without the bytecode of functions that it never calls.
  loaderOf(bundles, { precompiled: bundle !== 'daemon' })(`./${bundle}.cjs`);
}

/** A `require` for the bundles from one source. */
export function loaderOf(
  bundles: BundleSource,
  { precompiled }: { precompiled: boolean },
): (name: string) => unknown {
  const loaded = new Map<string, { exports: unknown }>();
  return function load(request): unknown {
    if (!/^\.\/[\w-]+\.cjs$/.test(request)) return bundles.require(request);
    const name = basename(request);
    const known = loaded.get(name);
    if (known) return known.exports;
    const file = join(bundles.folder, name);
    const script = compile(bundles.read(name), file, precompiled ? bytecodeOf(bundles, name) : undefined);
    const module = { exports: {} };
    const scope = {
      module,
      exports: module.exports,
      require: load,
      __filename: file,
      __dirname: bundles.folder,
    };
    const values = SCOPE.map((key) => scope[key]);
    Reflect.apply(script.runInThisContext() as () => void, module.exports, values);
    loaded.set(name, module);
    return module.exports;
  };
}

function bytecodeOf(bundles: BundleSource, name: string): Buffer | undefined {
  try {
    return bundles.read(compiledName(name));
  } catch {
    return undefined;
  }
}

/**
 * Call it before the daemon's code loads. The young generation then stays small, and nothing is compiled to machine
 * code.
 */
function tuneForLowMemory(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1 --optimize-for-size --no-opt --no-maglev --no-sparkplug');
}

/**
 * `run` and the launcher must start quickly and `daemon` stay small, so each has a bundle without the other commands.
 * `commands` has them all, and is used for any other command line.
 */
export function bundleFor(args: readonly string[]): 'run' | 'daemon' | 'commands' {
  const [word = '', ...rest] = args;
  if (word === '--root') return bundleFor(rest.slice(1));
  if (word === '--json' || word.startsWith('--root=')) return bundleFor(rest);
  if (word === 'launch') return 'run';
  return word === 'run' || word === 'daemon' ? word : 'commands';
}
