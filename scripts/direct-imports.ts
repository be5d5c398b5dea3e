// When esbuild splits code, a chunk that imports a lib's index.ts loads every file of that lib which any chunk uses.
// `run` would then load the policy checks, and their list of public suffixes. This plugin makes each import of a lib
// name the file that has the export.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Plugin } from 'esbuild';
import { LIBS } from './bundles.js';

const LIB_IMPORT = /^import \{([^}]*)\} from '@lockstep\/(\w+)';/gm;
const RE_EXPORT = /^export (?:\*|\{([^}]*)\}) from '(\.\/.+)\.js';/gm;
const DECLARATION = /^export (?:async )?(?:function\*?|const|class) (\w+)/gm;

/** For each name that a lib exports: its file, and its name there. */
type Exports = Map<string, { file: string; name: string }>;

export const directImports: Plugin = {
  name: 'direct-imports',
  setup(bundler) {
    const libs = new Map<string, Exports>();
    const rewrite = (_: string, list: string, lib: string): string => {
      const exports = libs.get(lib) ?? exportsOf(join(LIBS, lib, 'src/index.ts'));
      libs.set(lib, exports);
      const lines = valuesIn(list).map(({ name, as }) => {
        // What this does not find, such as a name that index.ts declares itself, is imported as it was written.
        const found = exports.get(name) ?? { file: `@lockstep/${lib}`, name };
        return `import { ${found.name} as ${as} } from ${JSON.stringify(found.file)};`;
      });
      return lines.join(' ');
    };
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(LIB_IMPORT, rewrite),
      loader: 'ts',
    }));
  },
};

function exportsOf(index: string): Exports {
  const exports: Exports = new Map();
  for (const [, list, path] of readFileSync(index, 'utf8').matchAll(RE_EXPORT)) {
    const file = join(dirname(index), `${path}.ts`);
    const names =
      list === undefined
        ? [...readFileSync(file, 'utf8').matchAll(DECLARATION)].map(([, name = '']) => ({ name, as: name }))
        : valuesIn(list);
    for (const { name, as } of names) exports.set(as, { file, name });
  }
  return exports;
}

/** The entries between the braces of an import or export, without the types. */
function valuesIn(list: string): { name: string; as: string }[] {
  const entries = list.split(',').map((entry) => entry.trim());
  return entries
    .filter((entry) => entry !== '' && !entry.startsWith('type '))
    .map((entry) => {
      const [name = '', as = name] = entry.split(' as ');
      return { name, as };
    });
}
