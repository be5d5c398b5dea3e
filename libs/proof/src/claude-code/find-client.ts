// From the `claude` on the path to the client's own binary. The namespace holds that one file, so a wrapper cannot run.
import { closeSync, openSync, readSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, isAbsolute, join } from 'node:path';
import { isRunnable } from '@lockstep/runtime';

/** Undefined when there is none. Nothing is run. */
export function findClient(searchPath: string): string | undefined {
  const folders = searchPath.split(delimiter).filter((folder) => isAbsolute(folder));
  const found = folders.map((folder) => join(folder, 'claude')).find(isRunnable);
  return found && clientBinary(found);
}

/** Follows links, npm's wrapper and a script that names the binary. Any other script is taken as it is. */
export function clientBinary(path: string): string {
  const real = realpathSync(path);
  if (isBinary(real)) return real;
  const named = startOf(real).match(/(?<=^|[\s"'=])\/[^\s"']+/gm) ?? [];
  const targets = named
    .filter((each) => /claude/.test(each) && isRunnable(each))
    .map((each) => realpathSync(each));
  return [...targets, real].flatMap((each) => [each, ...fromNpm(each)]).find(isBinary) ?? real;
}

/** npm's package keeps the binary in a package for each platform. */
function fromNpm(wrapper: string): string[] {
  const name = `@anthropic-ai/claude-code-${process.platform}-${process.arch}`;
  const folders = createRequire(wrapper).resolve.paths(name) ?? [];
  if (!wrapper.includes('/@anthropic-ai/claude-code/')) return [];
  return folders.flatMap((folder) => [name, `${name}-musl`].map((each) => join(folder, each, 'claude')));
}

const isBinary = (path: string): boolean => isRunnable(path) && startOf(path, 4) === '\x7fELF';

function startOf(path: string, length = 16_384): string {
  const buffer = Buffer.alloc(length);
  const file = openSync(path, 'r');
  try {
    return buffer.toString('utf8', 0, readSync(file, buffer));
  } finally {
    closeSync(file);
  }
}
