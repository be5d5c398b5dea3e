import { build, type Plugin } from 'esbuild';
import { expect, test } from 'vitest';
import { RUN, SPLIT_COMMANDS } from './agent-bundles.js';
import { commonJs } from './bundles.js';
import { directImports } from './direct-imports.js';

const PATHS = {
  run: ['launch/helper/steps.ts', 'launch/start/supervisor.ts'],
  launcher: ['launch/program.ts', 'launch/helper/serve.ts', 'launch/start/own-hooks.ts'],
  daemon: ['daemon/main.ts', 'daemon/thread-watch.ts', 'daemon/spool-watch.ts'],
};

/** The packages in the chunks that each path loads. */
async function packagesLoaded(plugins: Plugin[]): Promise<Record<string, string[]>> {
  const { outputs } = (
    await build({
      ...commonJs,
      ...SPLIT_COMMANDS,
      plugins: [...plugins, ...commonJs.plugins],
      outdir: 'unwritten',
      metafile: true,
    })
  ).metafile;
  const packagesOf = (entries: string[]) => {
    const chunks = new Set(
      entries.map((entry) =>
        Object.keys(outputs).find((name) => outputs[name]!.entryPoint?.endsWith(entry))!,
      ),
    );
    for (const chunk of chunks)
      for (const { kind, external, path } of outputs[chunk]!.imports)
        if (kind === 'import-statement' && !external) chunks.add(path);
    const files = [...chunks].flatMap((chunk) => Object.entries(outputs[chunk]!.inputs));
    const names = files.flatMap(([file, { bytesInOutput }]) =>
      bytesInOutput > 0 ? (/.*node_modules\/([^/]+)/.exec(file)?.[1] ?? []) : [],
    );
    return [...new Set(names)].sort();
  };
  return Object.fromEntries(Object.entries(PATHS).map(([name, entries]) => [name, packagesOf(entries)]));
}

test('run, the launcher and the idle daemon load only these packages', async () => {
  const all = ['canonicalize', 'commander', 'jose', 'jsonc-parser', 'picocolors', 'zod'];
  expect(await packagesLoaded([directImports])).toEqual({
    run: all,
    launcher: all,
    daemon: [...all, 'proxy-from-env', 'smol-toml'].sort(),
  });
});

test('a launch through the helper reads one small file, with no package and no slow module of Node', async () => {
  const { outputs } = (await build({ ...RUN, outdir: 'unwritten', write: false, metafile: true })).metafile;
  const { inputs, imports, bytes } = Object.values(outputs)[0]!;
  const modules = imports.map(({ path }) => path).filter((path) => path.startsWith('node:'));
  expect(Object.keys(inputs).filter((file) => file.includes('node_modules'))).toEqual([]);
  expect([...new Set(modules)].sort().join(' ').replaceAll('node:', '')).toBe(
    'child_process events fs net os path stream tty',
  );
  expect(bytes).toBeLessThan(80_000);
});

test("through the libs' index files, run would also load what only other commands use", async () => {
  expect((await packagesLoaded([])).run).toContain('smol-toml');
});
