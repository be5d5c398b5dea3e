// Read-only git calls in a folder whose configuration is not trusted.
import { runAsOwner, type Ended } from './as-owner.js';
import type { Owner } from './thread.js';

export type GitFailure =
  | 'not_a_repository'
  | 'missing_folder'
  | 'permission_denied'
  | 'git_not_installed'
  | 'timed_out'
  | 'git_failed';

export type GitResult = { outcome: 'ok'; stdout: string } | { outcome: GitFailure };

export interface GitCall {
  owner: Owner;
  folder: string;
  /** git looks for a repository no further up than just below this folder. */
  ceiling?: string | undefined;
  /** The owner's, for address rewrites (`insteadOf`) in their own configuration. */
  home?: string | undefined;
  input?: string;
  /** These read configuration and references. None touches the index or the network, or starts a program. */
  args: readonly ['remote' | 'config' | 'symbolic-ref', ...string[]];
}

/** git's `safe.directory` check can be turned off, because these settings and commands let no repository run a program. */
const GUARDS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'protocol.allow=never',
  'safe.directory=*',
];

export async function runGit({ owner, folder, ceiling, home, input, args }: GitCall): Promise<GitResult> {
  const ended = await runAsOwner(
    owner,
    'git',
    ['--no-pager', '--no-optional-locks', ...GUARDS.flatMap((each) => ['-c', each]), '-C', folder, ...args],
    { HOME: home, GIT_CEILING_DIRECTORIES: ceiling, GIT_TERMINAL_PROMPT: '0' },
    input,
  );
  // Exit code 1 with no message means no such setting, or no branch checked out.
  const nothing = ended.code === 1 && ended.stderr === '';
  return ended.code === 0 || nothing ? { outcome: 'ok', stdout: ended.stdout } : { outcome: classify(ended) };
}

/** git's own words are dropped, since they can quote an address with a password in it. */
function classify({ code, stderr }: Ended): GitFailure {
  if (code === 'not_started') return 'git_not_installed';
  if (code === 'timed_out') return code;
  if (/Permission denied|dubious ownership/.test(stderr)) return 'permission_denied';
  if (/not a git repository|invalid gitfile format/.test(stderr)) return 'not_a_repository';
  return /cannot change to/.test(stderr) ? 'missing_folder' : 'git_failed';
}
