// Checks the signs in a failed command's output against the rules, and says what was blocked and what to do instead.
// It runs outside the sandbox: in `run` itself, or in the broker of a client's session.
import { accessSync, constants } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { PolicyContent } from '@lockstep/model';
import { protectedInTree, rulesFor, selfAndParents } from '@lockstep/runtime';
import { ALLOWED_DOMAINS, claudeCodeSettings, containsPath, itemsAt, relayedPorts } from '@lockstep/settings';
import { hintFor, oneLine } from '../../exceptions/hint.js';
import { hintForWrite, repositoryAround } from '../../exceptions/on-this-machine.js';
import type { Sign } from '../../host/block-signs.js';
import type { Root } from '../../host/root.js';
import { smallTextOf } from '../../host/small-file.js';
import type { FoundCaller } from './caller.js';
import { pathExplainer } from './path-explainer.js';

export interface Scene {
  root: Root;
  runtime: 'claude-code' | 'srt';
  content: PolicyContent;
  caller: FoundCaller;
  /** Where the command started. */
  folder: string;
}

/** A path from a command's output is repeated only if it cannot pass for a sentence or for shell code. */
const PLAIN_PATH = /^[\w./][\w./@+-]{0,199}$/;

const BY_SOCKET = {
  docker:
    "The sandbox closes Docker's socket, since whoever holds it can mount the whole disk. Run Docker from your own terminal; a port that a container publishes can be opened to commands.",
  database:
    "The sandbox closes Unix sockets, so the database's socket is out of reach. Connect over TCP instead, as with psql -h localhost, to a port in the policy's localPorts.",
  manager:
    "The sandbox closes Unix sockets, which Python's multiprocessing.Manager and forkserver use. Use Queue, Pipe or SyncManager(address=('127.0.0.1', 0)), with the start method spawn or fork.",
  socket:
    'The sandbox closes Unix sockets, and this command tried to open one. Use TCP on localhost, or run it from your own terminal.',
  gpg: "The sandbox hides your GPG keys and closes gpg-agent's socket, so nothing can be signed here. Sign from your own terminal, as with git commit --amend --no-edit -S after a commit here with --no-gpg-sign.",
};
const SSH =
  "The sandbox hides your SSH keys and closes the SSH agent's socket, so git cannot work over SSH. Use the remote's https:// address, or run this from your own terminal.";
const SSH_SIGNING =
  "The sandbox hides your SSH keys and closes the SSH agent's socket, so nothing can be signed here. Sign from your own terminal, as with git commit --amend --no-edit -S after a commit here with --no-gpg-sign.";
const WORKTREE =
  'The sandbox lets commands write in the project but not beside it, so the worktree was not made. Put it inside, as with git worktree add .worktrees/NAME, or add it from your own terminal.';
const WORKTREE_IN_CLIENT =
  "The sandbox lets no command add a worktree, so the worktree was not made. Use the client's own worktrees, as with claude --worktree, or add it from your own terminal.";
const WRITE_ELSEWHERE =
  "The sandbox keeps protected files, and what lies outside the project, read-only. Write in the project or in $TMPDIR instead. For this path's rule, and what to ask for, run lockstep-agent explain write PATH.";

/** One line for each kind of block. The lines are raw text. */
export function blockLines(signs: readonly Sign[], scene: Scene): string[] {
  const lines = new Map<Sign['kind'], string>();
  for (const sign of signs) {
    const sentences = lines.has(sign.kind) ? null : sentencesFor(sign, scene);
    if (sentences) lines.set(sign.kind, oneLine(sentences, scene.content));
  }
  return [...lines.values()];
}

/** Null unless the rules block what the sign points at. */
function sentencesFor({ kind, path, port }: Sign, scene: Scene): string[] | null {
  const { runtime, content, caller, folder } = scene;
  const { values } = rulesFor(claudeCodeSettings(content), caller);
  const socketsAreClosed = values.get('sandbox.network.allowAllUnixSockets')?.value !== true;
  const explain = pathExplainer(content, scene, runtime);
  const isBlocked = (access: 'read' | 'write', target: string): boolean =>
    explain(access, resolve(folder, target)).outcome === 'blocked';
  const said = (isTrue: boolean, line: string): string[] | null => (isTrue ? [line] : null);

  switch (kind) {
    case 'ssh':
      return said(isBlocked('read', join(caller.home, '.ssh/id_ed25519')), SSH);
    case 'ssh-signing':
      return said(path === undefined ? socketsAreClosed : isBlocked('read', path), SSH_SIGNING);
    case 'worktree':
      // The client keeps git's list of worktrees read-only, wherever the new one would lie.
      return runtime === 'claude-code'
        ? said(true, WORKTREE_IN_CLIENT)
        : said(path !== undefined && isBlocked('write', path), WORKTREE);
    case 'write':
      if (path === undefined) return [WRITE_ELSEWHERE];
      return isBlocked('write', path) ? writeSentences(path, scene) : null;
    case 'read':
      // Whether the file exists is part of what the sandbox hides.
      return path !== undefined && PLAIN_PATH.test(path) && isBlocked('read', path)
        ? [
            `The sandbox hides ${path}, so it looks missing or unreadable here. If this command needs it, run it from your own terminal.`,
            ...hintFor(content, { kind: 'read', value: path }),
          ]
        : null;
    case 'port':
      return port === undefined ? null : portSentences(port, content);
    default:
      return said(socketsAreClosed, BY_SOCKET[kind]);
  }
}

function writeSentences(written: string, scene: Scene): string[] | null {
  const { root, runtime, content, caller, folder } = scene;
  const path = resolve(folder, written);
  // git's settings have a line of their own.
  if (/^config(\.lock)?$/.test(basename(path)) && path.includes('/.git/')) return null;
  const outside = whyNotWritable(path);
  if (outside === 'EROFS') return null;
  const name = PLAIN_PATH.test(path) ? path : 'that path';
  const isProtected = [
    `The sandbox keeps ${name} read-only, although it is in the project. Change it from your own terminal.`,
  ];
  if (containsPath(caller.project, path)) return isProtected;
  const top = repositoryAround(caller.project, caller.home);
  if (top !== undefined && containsPath(top, path)) {
    // `run` opens the rest of the working tree where it safely can. The client never does.
    const guarded = runtime === 'srt' ? protectedInTree(top, caller) : null;
    const fromTop = pathExplainer(content, { caller: { ...caller, project: top } }, runtime)('write', path);
    if (fromTop.outcome === 'blocked' || guarded?.some((each) => containsPath(each, path)))
      return isProtected;
    const starter = runtime === 'srt' ? 'the command' : 'Claude Code';
    return guarded
      ? null
      : [
          `The sandbox keeps ${name} read-only, because ${starter} started in a subfolder. Start it at the top of the repository instead.`,
        ];
  }
  const canAsk = name === path && outside === undefined;
  return [
    `The sandbox keeps ${name} read-only. Write in the project or in $TMPDIR instead.`,
    ...(canAsk ? hintForWrite(root, content, root.inside(path) ?? path, root.inside(caller.project)) : []),
  ];
}

/** What stops this account from writing there even with no sandbox. */
function whyNotWritable(path: string): string | undefined {
  for (const each of selfAndParents(path)) {
    try {
      accessSync(each, constants.W_OK);
      return undefined;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== 'ENOENT') return code;
    }
  }
  return undefined;
}

/** A port on which nothing listens refuses with no sandbox too. */
function portSentences(port: number, content: PolicyContent): string[] | null {
  const isOpen = relayedPorts(itemsAt(claudeCodeSettings(content), ALLOWED_DOMAINS)).includes(port);
  if (isOpen || !listensOnLoopback(port)) return null;
  return [
    `The sandbox has a localhost of its own, and this machine's port ${port} is not in the policy's localPorts. Start the server in the same command, or have the port opened.`,
    ...hintFor(content, { kind: 'port', value: String(port) }),
  ];
}

/** From the kernel's table, so that no server sees a connection. Its addresses are in hexadecimal, last byte first. */
function listensOnLoopback(port: number): boolean {
  const hex = port.toString(16).toUpperCase().padStart(4, '0');
  const listening = new RegExp(String.raw`^ *\d+: (0+|\w*7F|0+1000000):${hex} \S+ 0A `, 'm');
  return ['tcp', 'tcp6'].some((table) => listening.test(smallTextOf(`/proc/net/${table}`)));
}
