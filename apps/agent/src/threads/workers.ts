// The two workers, on this device's disk, git and server.
import { Workers, type Surroundings, type WorkerParts } from '@lockstep/threads';
import type { Root } from '../host/root.js';
import { bookOf } from './edit.js';
import { ServerForge } from './forge.js';
import { probeMarker, readRepository } from './read-repository.js';
import { stillRuns } from './runs.js';
import { SEAM } from './seam.js';

export function workersFor(
  root: Root,
  signal?: AbortSignal,
  onSweep?: WorkerParts['onSweep'],
  instead: Partial<Surroundings> = {},
): Workers {
  const forge = new ServerForge(root, signal);
  const around: Surroundings = {
    now: () => new Date(),
    probe: async (owner, marker) => probeMarker(root, owner, marker),
    git(call) {
      signal?.throwIfAborted();
      return readRepository(root, call);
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
