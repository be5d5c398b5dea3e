// A scratch machine with files, links and a `proc` folder of its own.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { DiskFiles } from '../host/files.js';
import { Root } from '../host/root.js';

export const HOME = '/home/dev';
export const DEV = { name: 'dev', uid: 1000, gid: 1000, home: HOME };

/** Text or JSON by path. A text that starts with `-> ` makes a link. `~` is the home. */
export type Tree = Record<string, string | object>;

export function machineWith(tree: Tree) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'lockstep-')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = (inside: string) => join(folder, inside.replace(/^~/, HOME));
  const remove = (inside: string) => rmSync(path(inside), { recursive: true, force: true });
  const write = (more: Tree) => {
    for (const [inside, content] of Object.entries(more)) {
      const text = typeof content === 'string' ? content : JSON.stringify(content);
      mkdirSync(dirname(path(inside)), { recursive: true });
      remove(inside);
      if (text.startsWith('-> ')) symlinkSync(text.slice(3).replace(/^~/, HOME), path(inside));
      else writeFileSync(path(inside), text);
    }
  };
  write(tree);
  const root = Root.open(folder);
  return { root, path, write, remove, files: () => new DiskFiles(root) };
}

/** Each as `VERSION PATH`. */
export const listed = (clients: { path: string; version: string | null; running?: boolean }[]) =>
  clients.map(
    ({ path, version, running }) => `${version} ${path.replace(HOME, '~')}${running ? ' running' : ''}`,
  );
