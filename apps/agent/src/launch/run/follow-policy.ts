// Keeps a running command up to date with the device's policy and exceptions.
import type { PolicyContent } from '@lockstep/model';
import { withExceptions } from '@lockstep/settings';
import { compareLeases, type Anchor, type Grant } from '@lockstep/trust';
import type { Root } from '../../host/root.js';
import { Watcher } from '../../host/watcher.js';
import { atNextExpiry, liveExceptions } from '../../state/exceptions-in-force.js';
import { STATE } from '../../state/files.js';
import { loadTrustFile } from '../../state/stored-trust.js';
import { noticeWhenSeen } from './notices.js';
import type { Granted } from './plan.js';

/** For a machine that is out of file watches. */
const RECHECK_MS = 5000;

/**
 * Calls `onChange` with each later policy that verifies against the root pinned at the start, and as exceptions
 * begin and end, until the returned function is called. A damaged, forged or replayed file changes nothing, and
 * keeps no exception from ending. It resolves once it has looked for the first time.
 */
export async function followPolicy(
  root: Root,
  anchor: Anchor,
  first: Granted,
  onChange: (grant: Grant, content: PolicyContent) => void,
): Promise<() => void> {
  let held = first;
  let [complaint, applied, stopped] = ['', '', false];
  let cancelTimer = (): void => {};
  const look = async (): Promise<void> => {
    watcher.watch([STATE.publicTrust, STATE.exceptions].map((path) => root.host(path)));
    const loaded = await loadTrustFile(root, STATE.publicTrust, anchor);
    if (loaded.state === 'refused') throw new Error(loaded.message);
    const { grant, lease } = loaded.trust;
    if (!grant || compareLeases(lease ?? grant.lease, held.lease ?? held.grant.lease) < 0)
      throw new Error(`The policy in ${STATE.publicTrust} went back to an earlier one.`);
    complaint = '';
    held = { ...loaded.trust, grant };
  };
  const apply = (): void => {
    if (stopped) return;
    const live = liveExceptions(root, held);
    cancelTimer();
    cancelTimer = atNextExpiry(root, held, live, check);
    const now = JSON.stringify([held.grant.policy, live]);
    if (now !== applied) onChange(held.grant, withExceptions(held.grant.revision.content, live));
    applied = now;
  };
  const complain = ({ message }: Error): void => {
    if (message !== complaint && !stopped)
      noticeWhenSeen(`${message} The command keeps revision ${held.grant.policy.revision}.`);
    complaint = message;
  };
  const lookAndApply = (): Promise<void> => look().catch(complain).then(apply).catch(complain);
  const check = (): void => void lookAndApply();
  const watcher = new Watcher(check);
  const timer = setInterval(check, RECHECK_MS);
  await lookAndApply();
  return () => {
    stopped = true;
    cancelTimer();
    clearInterval(timer);
    watcher.close();
  };
}
