// The account in which a reported entry is tried again. One for everybody, so that equal entries are judged once.
import type { Finding } from '@lockstep/model';
import type { LocalEntry } from '@lockstep/targets';

export const HOME = '/home/<user>';
export const PROJECT = `${HOME}/<project>`;

/** Moves a path in its owner's home to the stand-in's, where the policy's `~/` rules reach it. */
export function standIn({
  user,
  file,
  scope,
  key,
  value,
}: Pick<Finding, 'user' | 'file' | 'scope' | 'key' | 'value'>): LocalEntry {
  if (typeof value !== 'string') return { scope, key, value };
  const named = scope === 'user' ? /^(.+)\/\.claude\/[^/]+$/.exec(file)?.[1] : undefined;
  const homes = named
    ? [named]
    : user === 'root'
      ? ['/root', '/var/root']
      : [`/home/${user}`, `/Users/${user}`];
  // A permission rule has its path in brackets, after one more slash.
  const [, head = '', path = ''] = /^(\w+\(\/)?([^]*)$/.exec(value) ?? [];
  const home = homes.find((each) => path === each || path.startsWith(`${each}/`));
  return { scope, key, value: home ? head + HOME + path.slice(home.length) : value };
}
