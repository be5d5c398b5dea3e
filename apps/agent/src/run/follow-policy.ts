import { compareLeases, type Anchor, type Grant } from '@lockstep/trust';
import { Watcher } from '../daemon/watcher.js';
import type { Root } from '../machine/root.js';
import { STATE } from '../state/files.js';
import { loadTrustFile } from '../state/stored-trust.js';
import { notice } from './notice.js';

/** For a machine that is out of file watches. */
const RECHECK_MS = 5000;

/**
 * Calls `onNewer` with each later policy that verifies against the root pinned at the start, until the returned
 * function is called. A damaged, forged or replayed file changes nothing.
 */
export function followPolicy(
  root: Root,
  anchor: Anchor,
  first: Grant,
  onNewer: (grant: Grant) => void,
): () => void {
  let held = first;
  let complaint = '';
  let stopped = false;
  const look = async (): Promise<void> => {
    watcher.watch([root.host(STATE.publicTrust)]);
    const loaded = await loadTrustFile(root, STATE.publicTrust, anchor);
    if (stopped) return;
    if (loaded.state === 'refused') throw new Error(loaded.message);
    const { grant } = loaded.trust;
    const order = grant ? compareLeases(grant.lease, held.lease) : -1;
    if (!grant || order < 0)
      throw new Error(`The policy in ${STATE.publicTrust} went back to an earlier one.`);
    complaint = '';
    if (order === 0) return;
    onNewer(grant);
    held = grant;
  };
  const check = (): void =>
    void look().catch(({ message }: Error) => {
      if (message !== complaint) notice(`${message} The command keeps revision ${held.policy.revision}.`);
      complaint = message;
    });
  const watcher = new Watcher(check);
  const timer = setInterval(check, RECHECK_MS);
  check();
  return () => {
    stopped = true;
    clearInterval(timer);
    watcher.close();
  };
}
