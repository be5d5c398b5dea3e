// The two workers, on this device's disk, git and server.
import { dirname } from 'node:path';
import { probeAs, runGit, Workers, type Surroundings, type WorkerParts } from '@lockstep/threads';
import { accountsUnder } from '../machine/accounts.js';
import type { Root } from '../machine/root.js';
import { ServerForge } from './forge.js';
import { stillRuns } from './runs.js';
import { SEAM } from './seam.js';
import { bookOf } from './store.js';

export function workersFor(
  root: Root,
  signal?: AbortSignal,
  onSweep?: WorkerParts['onSweep'],
  instead: Partial<Surroundings> = {},
): Workers {
  const forge = new ServerForge(root, signal);
  const around: Surroundings = {
    now: () => new Date(),
    probe: async (owner, path) => probeAs(owner, root.entry(path)),
    git({ owner, folder, isWorktree, args }) {
      signal?.throwIfAborted();
      const home =
        owner.uid === 0 ? undefined : accountsUnder(root).find(({ uid }) => uid === owner.uid)?.home;
      // A worktree answers for itself, and nothing above `--root` answers at all.
      const top = isWorktree ? root.host(folder) : root.folder;
      const ceiling = top === null ? undefined : dirname(top);
      return runGit({ owner, folder: root.host(folder), ceiling, home: home && root.host(home), args });
    },
    forge: (query) => forge.lookUp(query),
    ...instead,
  };
  return new Workers({
    book: bookOf(root),
    around,
    onSweep,
    async terms() {
      const [policy, waiting] = await Promise.all([SEAM.settlePolicy(root), SEAM.waitingThreads(root)]);
      return { policy, isBusy: ({ id, runs }) => waiting.has(id) || runs.some(stillRuns) };
    },
  });
}
