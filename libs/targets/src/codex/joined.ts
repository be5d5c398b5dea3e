import { mapLocks, type Locks, type Runtimes } from '@lockstep/model';
import { worstLocks } from '../claude-code/device/lock-states.js';

/** Each lock as it holds for every tool that the policy targets. Verdicts, rollouts and reports go by these. */
export function joinedLocks({ locks, runtimes }: { locks: Locks; runtimes?: Runtimes }): Locks {
  const codex = runtimes?.codex?.locks;
  if (!codex) return locks;
  return worstLocks(locks, [
    mapLocks((name) => ({ ...codex[name], reason: `Codex: ${codex[name].reason}` })),
  ]);
}
