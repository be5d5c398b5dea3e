// Whether the daemon runs, has enrolled, and is doing its work.
import type { Platform } from '@lockstep/model';
import { count } from '@lockstep/terminal';
import { currentPlatform } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { queuedReports } from '../../report/queue.js';
import { nameOf } from '../../report/verdict.js';
import { lastEnrollmentAttempt } from '../../state/daemon-status.js';
import { STATE } from '../../state/files.js';
import type { Summary } from '../../state/ledger.js';
import type { PublicTrust } from '../../state/stored-trust.js';
import type { Polling } from '../../state/watch-shortage.js';
import type { Readout } from '../status/readout.js';
import { AS_ROOT, failed, notChecked, ok, REPLACE, seesPrivateState, type Check } from './check.js';

const SYSTEMD = 'sudo systemctl enable lockstep-agent && sudo systemctl restart lockstep-agent';
const RESTART: Record<Platform, string> = {
  linux: SYSTEMD,
  wsl: SYSTEMD,
  macos:
    'sudo launchctl bootstrap system /Library/LaunchDaemons/dev.lockstep.agent.plist; sudo launchctl kickstart -k system/dev.lockstep.agent',
  windows:
    'schtasks /Change /TN "Lockstep Agent" /ENABLE; schtasks /End /TN "Lockstep Agent"; schtasks /Run /TN "Lockstep Agent"',
};
/** Longer than the daemon waits between two tries. */
const OVERDUE_MS = 15 * 60_000;

export function checkService({ daemon, result, verdict, reasons }: Readout, summary: Summary | null): Check {
  if (daemon === 'never-started' && summary?.retired)
    return ok('service', 'An ephemeral device needs no daemon.');
  const restart = RESTART[currentPlatform()];
  if (daemon !== 'running') {
    const message = daemon === 'stopped' ? 'The daemon has stopped.' : 'No daemon has run here.';
    return failed('service', message, `Start it: ${restart}`);
  }
  if (verdict === 'unmanaged' || result === 'fresh') return ok('service', 'The daemon is running.');
  const fix = `If this lasts beyond a scan, read the service's log and restart it: ${restart}`;
  return failed('service', `The daemon is running. ${reasons[0]}`, fix);
}

export function checkWatches(polling: Polling | undefined): Check[] {
  return polling ? [failed('watches', polling.message, polling.fix)] : [];
}

export function checkEnrollment(root: Root, loaded: PublicTrust): Check {
  const name = 'enrollment';
  if (loaded.state === 'verified')
    return ok(name, `Device ${loaded.device.device} of ${loaded.device.server}.`);
  if (loaded.state === 'refused') return failed(name, loaded.message, 'Restore it: sudo lockstep-agent sync');
  const attempt = lastEnrollmentAttempt(root);
  const last = attempt ? ` The daemon's last attempt, at ${attempt.at}: ${attempt.message}` : '';
  const fix = /token/.test(attempt?.code ?? '')
    ? 'Deliver a new token ("lockstep mdm bundle" makes one), or approve this one if it is held: lockstep approvals list'
    : 'Deliver the settings that "lockstep mdm bundle" writes, or run: sudo lockstep-agent enroll --server URL --token TOKEN';
  return failed(name, `This machine is not enrolled.${last}`, fix);
}

export function checkPolicy(
  { verdict, policy }: Readout,
  summary: Summary | null,
  doubts: readonly string[],
): Check {
  if (verdict === 'unmanaged') return notChecked('policy', 'This machine is not enrolled.');
  if (policy && doubts.length === 0) return ok('policy', `It holds ${nameOf(policy)}, under a valid lease.`);
  if (summary?.revoked || summary?.changedMarks)
    return failed('policy', doubts.join(' '), `Ask for a new token, then: ${REPLACE}`);
  const fix =
    'Run "sudo lockstep-agent sync". If this stays, an administrator can see why: lockstep devices show DEVICE';
  return failed('policy', doubts.join(' '), fix);
}

/** The service has an environment of its own, so it may fail to reach a server that this command reaches. */
export function checkReports(root: Root, { verdict }: Readout): Check {
  if (verdict === 'unmanaged') return notChecked('reports', 'This machine is not enrolled.');
  if (!seesPrivateState(root))
    return notChecked('reports', 'Only root can read the queue of reports.', AS_ROOT);
  // A report's counter is at least the time at which it was made.
  const overdue = queuedReports(root.host(STATE.reports)).filter(
    ({ counter }) => Date.now() - counter > OVERDUE_MS,
  );
  if (overdue.length === 0) return ok('reports', 'None is overdue.');
  return failed(
    'reports',
    `The server has not taken ${count(overdue.length, 'report')}.`,
    "If the server check passes, give the service this shell's HTTPS_PROXY, NO_PROXY and NODE_EXTRA_CA_CERTS, and restart it. On macOS and Windows, name the proxy in the enrolment settings.",
  );
}
