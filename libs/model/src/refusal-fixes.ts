// What to do about a device that did not take its server's last offer. The fix is found by the code when a doubt is
// shown, so it is also given for a report of an older agent.
import type { RefusalCode } from './errors.js';

const AGAIN = 'Then run on the device as root: lockstep-agent sync, or with no network import a new lease.';

const ALTERED = `Check that no proxy changes or replays the server's replies. ${AGAIN}`;
const OTHER_KEYS = `If the server was restored from a backup, an administrator runs: lockstep keys rotate. ${AGAIN}`;
/** The message itself asks for an upgrade. */
const IN_MESSAGE = '';

const FIXES: Record<RefusalCode | 'install-failed', string> = {
  'too-large': ALTERED,
  malformed: ALTERED,
  'wrong-algorithm': ALTERED,
  'wrong-type': ALTERED,
  'bad-signature': ALTERED,
  'wrong-device': ALTERED,
  'older-lease': ALTERED,
  'missing-revision': ALTERED,
  'digest-mismatch': ALTERED,
  'unknown-key': OTHER_KEYS,
  'revoked-key': OTHER_KEYS,
  'retired-key': OTHER_KEYS,
  'older-key-set': OTHER_KEYS,
  'key-set-mismatch': OTHER_KEYS,
  'root-mismatch':
    "Check that the address leads to the device's own server. If that server has lost its root key, run on the device as root: lockstep-agent enroll --replace --server URL --token TOKEN",
  'expired-lease': `Check the clocks of the device and the server. ${AGAIN}`,
  'unsupported-format': IN_MESSAGE,
  'unsupported-feature': IN_MESSAGE,
  'install-failed':
    'Free space on that disk, or remove what keeps root from writing there. Then run on the device as root: lockstep-agent sync',
};

/** The cause, then the fix. A device may send any code. */
export function describeRefusal({ code, message }: { code: string; message: string }): string {
  const fix = Object.hasOwn(FIXES, code) ? FIXES[code as keyof typeof FIXES] : ALTERED;
  return `${message} ${fix}`.trimEnd();
}
