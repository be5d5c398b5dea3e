// git and the marker probe on this device, with inside paths.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import {
  probeAs,
  runGit,
  type GitResult,
  type Marker,
  type Owner,
  type LookupSources,
} from '@lockstep/threads';
import { accountsUnder } from '../host/accounts.js';
import type { Root } from '../host/root.js';
import { smallTextOf } from '../host/small-file.js';

type Call = Parameters<LookupSources['git']>[0];

export function probeMarker(root: Root, owner: Owner, marker: string): Promise<Marker> {
  return probeAs(readsAsRoot(root, owner) ? { uid: 0, gid: 0 } : owner, root.entry(marker));
}

export async function readRepository(root: Root, call: Call): Promise<GitResult> {
  const { owner, folder, isWorktree, args } = call;
  const home = owner.uid === 0 ? undefined : accountsUnder(root).find(({ uid }) => uid === owner.uid)?.home;
  // A worktree answers for itself, and nothing above `--root` answers at all.
  const top = isWorktree ? root.host(folder) : root.folder;
  const ceiling = top === null ? undefined : dirname(top);
  const result = await runGit({
    owner,
    folder: root.host(folder),
    ceiling,
    home: home && root.host(home),
    args,
  });
  return result.outcome === 'permission_denied' && readsAsRoot(root, owner) ? readClosed(root, call) : result;
}

/** The top of the working tree that an inside folder lies in. */
export function topOf(root: Root, folder: string): string | null {
  if (existsSync(root.host(join(folder, '.git')))) return folder;
  return dirname(folder) === folder ? null : topOf(root, dirname(folder));
}

/** Host paths: a working tree's own part of its repository, and the part that all its worktrees share. */
export function storesOf(root: Root, top: string): { own: string; shared: string } {
  const marker = root.host(join(top, '.git'));
  const own = resolve(root.host(top), /^gitdir: (.+)/.exec(textOf(marker))?.[1] ?? marker);
  return { own, shared: resolve(own, textOf(join(own, 'commondir')).trim()) };
}

/** Whether to read with root's rights: for root's own threads, and under a `--root` that the owner cannot enter. */
function readsAsRoot(root: Root, { uid }: Owner): boolean {
  if (process.geteuid?.() !== 0) return false;
  return (
    uid === 0 || (root.folder !== null && uid !== root.owner && (statSync(root.folder).mode & 0o011) === 0)
  );
}

/** For a repository such as one in `/root`: the agent opens its configuration, and git gets only the text. */
async function readClosed(root: Root, { owner, folder, isWorktree, args }: Call): Promise<GitResult> {
  const top = isWorktree ? folder : topOf(root, folder);
  if (top === null) return { outcome: 'not_a_repository' };
  const { own, shared } = storesOf(root, top);
  const head = textOf(join(own, 'HEAD'));
  if (head === '') return { outcome: 'not_a_repository' };
  if (args[0] === 'symbolic-ref') return { outcome: 'ok', stdout: head.replace(/^ref: /, '') };

  const question = args[0] === 'remote' ? ['--get-regexp', '^remote\\..*\\.url$'] : args.slice(1);
  const input = textOf(join(shared, 'config'));
  const result = await runGit({ owner, folder: '/', input, args: ['config', '--file', '-', ...question] });
  if (result.outcome !== 'ok' || args[0] === 'config') return result;
  return { outcome: 'ok', stdout: result.stdout.replace(/^remote\.(\S+)\.url (.*)$/gm, '$1\t$2 (fetch)') };
}

function textOf(path: string): string {
  return smallTextOf(path, 1);
}
