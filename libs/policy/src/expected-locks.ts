import { mapLocks, type Lock, type LockName, type Platform, type PolicyContent } from '@lockstep/model';
import { installedPolicy, judgePolicy, type OpenRoute, type Outside } from '@lockstep/targets';
import { coveredPlatforms } from './run-tests.js';

/** Claude Code's locks under a policy, on a clean device with a current client. */
export interface ExpectedLocks {
  platforms: Platform[];
  /** Each lock as on its weakest platform. `routes` are the open ones that keep it from being `enforced`. */
  locks: Record<LockName, Lock & { routes: Omit<OpenRoute, 'locks'>[] }>;
  outside: Outside[];
}

export function expectedLocksOf(content: PolicyContent): ExpectedLocks {
  const platforms = coveredPlatforms(content.settings);
  // One file means the same on WSL as on Linux.
  const judged = platforms
    .filter((platform) => platform !== 'wsl' || !platforms.includes('linux'))
    .map((platform) => judgePolicy(installedPolicy(content, 'the policy', platform), platform));
  const strength = ({ basis }: Lock): number => [null, 'observed', 'enforced'].indexOf(basis);
  const locks = mapLocks((name) => {
    const weakest = judged
      .map((each) => each.locks[name])
      .reduce((a, b) => (strength(b) < strength(a) ? b : a));
    const open = judged.flatMap(({ routes }) => routes).filter((route) => route.locks.includes(name));
    return {
      ...weakest,
      routes: [...new Map(open.map(({ key, remedy }) => [key, { key, remedy }])).values()],
    };
  });
  const outside = new Map(judged.flatMap((each) => each.outside).map((route) => [route.name, route]));
  return { platforms, locks, outside: [...outside.values()] };
}
