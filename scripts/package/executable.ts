// A Node single executable with the agent's bundles in it.
import { chmodSync, copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Plugin } from 'esbuild';
import { buildAgent, SCANNER_HEAP } from '../agent-bundles.js';
import { commonJs } from '../bundles.js';
import { FUSE, type NodeBinary } from './node-binary.js';
import { runTool } from './tool.js';

const POSTJECT = createRequire(import.meta.url).resolve('postject/dist/cli.js');

/** The lock library would search for its addon. Here there is one, beside the executable. */
const addonBeside: Plugin = {
  name: 'addon-beside',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\/binding$/ }, ({ importer }) =>
      importer.includes('fs-native-extensions') ? { path: './lock.node', external: true } : undefined,
    ),
};

/** Returns the source files that went into it. `scratch` is an empty folder. */
export async function buildExecutable(node: NodeBinary, file: string, scratch: string): Promise<string[]> {
  // The heap limit is the scanner's, which it can no longer be given from outside.
  const execArgv = node.ignoresOptions ? ['--disable-sigusr1', SCANNER_HEAP] : [];
  const metafiles = await buildAgent({
    folder: scratch,
    first: { executable: 'apps/agent/src/executable.ts' },
    options: { external: [], plugins: [...commonJs.plugins, addonBeside] },
    node: node.blobWriter === node.file ? [node.file, ...execArgv] : null,
  });
  const main = 'executable.cjs';
  const assets = readdirSync(scratch).filter((name) => name !== main);
  const config = {
    main,
    output: 'blob',
    assets: Object.fromEntries(assets.map((name) => [name, name])),
    disableExperimentalSEAWarning: true,
    ...(node.ignoresOptions && { execArgvExtension: 'none', execArgv }),
  };
  writeFileSync(join(scratch, 'sea.json'), JSON.stringify(config));
  await runTool(node.blobWriter, ['--experimental-sea-config', 'sea.json'], { cwd: scratch });

  copyFileSync(node.file, file);
  chmodSync(file, 0o755);
  // Injection voids Node's signature, and Apple silicon runs nothing unsigned.
  const signs = node.os === 'darwin' && process.platform === 'darwin';
  if (signs) await runTool('codesign', ['--remove-signature', file]);
  const places = ['--sentinel-fuse', FUSE, '--macho-segment-name', 'NODE_SEA'];
  await runTool(process.execPath, [POSTJECT, file, 'NODE_SEA_BLOB', join(scratch, 'blob'), ...places]);
  if (signs) await runTool('codesign', ['--sign', '-', file]);

  return metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .flatMap(([source, { bytesInOutput }]) => (bytesInOutput > 0 ? [source] : []));
}
