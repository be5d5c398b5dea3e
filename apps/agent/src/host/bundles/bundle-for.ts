/**
 * `run` and the launcher must start quickly and `daemon` stay small, so each has a bundle without the other commands.
 * `commands` has them all, and takes whatever is not plainly one of the two.
 */
export function bundleFor(args: readonly string[]): 'run' | 'daemon' | 'commands' {
  const [word = '', ...rest] = args;
  if (word === '--root') return bundleFor(rest.slice(1));
  if (word === '--json' || word.startsWith('--root=')) return bundleFor(rest);
  if (word === 'launch') return 'run';
  return word === 'run' || word === 'daemon' ? word : 'commands';
}
