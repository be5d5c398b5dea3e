// The two workers, on this device's disk, git and server.
import { Workers, type LookupSources, type WorkerParts } from '@lockstep/threads';
import { stillRuns } from '../host/processes.js';
import type { Root } from '../host/root.js';
import { threadStoreOf } from './edit.js';
import { EXCEPTION_HOOKS } from './exception-hooks.js';
import { ServerForge } from './forge.js';
import { probeMarker, readRepository } from './read-repository.js';

export function workersFor(
  root: Root,
  signal?: AbortSignal,
  onSweep?: WorkerParts['onSweep'],
  instead: Partial<LookupSources> = {},
): Workers {
  const forge = new ServerForge(root, signal);
  const sources: LookupSources = {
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
    store: threadStoreOf(root),
    sources,
    onSweep,
    async terms() {
      const [policy, waiting] = await Promise.all([
        EXCEPTION_HOOKS.settlePolicy(root),
        EXCEPTION_HOOKS.waitingThreads(root),
      ]);
      return { policy, isBusy: ({ id, runs }) => waiting.has(id) || runs.some(stillRuns) };
    },
  });
}
