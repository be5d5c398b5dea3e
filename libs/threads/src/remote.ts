// From a checkout's remotes to the repositories on a forge that they name.
const SCHEMES = ['ssh:', 'git+ssh:', 'ssh+git:', 'git:', 'http:', 'https:'];
const SCP_FORM = /^(?:[^/]*@)?([^/:@\\]{2,}):(?!:)(.+)$/;
const HOST = /^[a-z0-9][a-z0-9.-]*$/;
const SEGMENT = /^(?!\.{1,2}$)[\w.-]+$/;
const MAX_LENGTH = 500;
/** Where these forges take SSH on port 443. */
const ALIASES = new Map([
  ['ssh.github.com', 'github.com'],
  ['altssh.gitlab.com', 'gitlab.com'],
]);

/**
 * A remote's repository as `host/owner/name` in lower case, the same for its ssh, scp and https forms. It has no
 * user, password or port. Null for a local path, and for anything else that names no repository on a forge.
 */
export function repositoryOf(remote: string): string | null {
  const [host = '', path = ''] = hostAndPath(remote.trim()).map((part) => part.toLowerCase());
  const segments = path
    .replace(/\.git\/*$/, '')
    .split('/')
    .filter(Boolean);
  if (!HOST.test(host) || segments.length < 2 || !segments.every((each) => SEGMENT.test(each))) return null;
  const repository = [ALIASES.get(host) ?? host, ...segments].join('/');
  return repository.length > MAX_LENGTH ? null : repository;
}

function hostAndPath(remote: string): string[] {
  if (!remote.includes('://')) return SCP_FORM.exec(remote)?.slice(1) ?? [];
  const url = URL.canParse(remote) ? new URL(remote) : null;
  return url && SCHEMES.includes(url.protocol) ? [url.hostname, url.pathname] : [];
}

/** A checkout's remotes. Their addresses, which may hold credentials, are not kept. */
export interface Remotes {
  repositories: Map<string, string>;
  /** `remote.pushdefault` and each `branch.NAME.pushremote`. */
  pushSettings: Map<string, string>;
}

/** From the output of `git remote -v`. */
export function parseRemotes(listing: string): Remotes['repositories'] {
  const repositories = new Map<string, string>();
  for (const [, name = '', address = ''] of listing.matchAll(/^(\S+)\t(.+) \(fetch\)/gm)) {
    const repository = repositoryOf(address);
    if (repository !== null) repositories.set(name, repository);
  }
  return repositories;
}

/** Where pull requests are opened. In a clone of a fork, that is `upstream`. */
export function baseOf({ repositories }: Remotes): string | null {
  return repositories.get('upstream') ?? repositories.get('origin') ?? [...repositories.values()][0] ?? null;
}

/** Where a branch is pushed. Its upstream is no guide: a branch made from `origin/main` tracks `main`. */
export function headOf(remotes: Remotes, branch: string): string | null {
  const { repositories, pushSettings } = remotes;
  const name = pushSettings.get(`branch.${branch}.pushremote`) ?? pushSettings.get('remote.pushdefault');
  return repositories.get(name ?? 'origin') ?? baseOf(remotes);
}
