// Picks the bundle that a command line needs, and starts it.
import { loaderOf, type BundleSource } from '@lockstep/disk';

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

/**
 * Call it before the daemon's code loads. The young generation then stays small, and nothing is compiled to machine
 * code.
 */
function tuneForLowMemory(): void {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1 --optimize-for-size --no-opt --no-maglev --no-sparkplug');
  // zod reads this as it loads, and then compiles no parser of its own for each schema.
  Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });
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
