// Runs every check of `doctor`, and prints them.
import { count, plain, style, table } from '@lockstep/terminal';
import type { Root } from '../../host/root.js';
import { readSummary } from '../../state/ledger.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { readout } from '../status/readout.js';
import { status } from '../status/status.js';
import type { Check } from './check.js';
import { checkModes } from './modes.js';
import { checkLauncher, checkSandbox, checkShadowing } from './scanned.js';
import { checkServer } from './server.js';
import { checkEnrollment, checkPolicy, checkReports, checkService } from './service.js';

export interface Diagnosis {
  /** No check failed. */
  ok: boolean;
  /** Every check was made. */
  complete: boolean;
  checks: Check[];
}

export async function diagnose(root: Root): Promise<Diagnosis> {
  const loaded = await loadPublicTrust(root);
  const [scanned, server] = await Promise.all([status(root), checkServer(root, loaded)]);
  const [last, summary] = [await readout(root), readSummary(root)];
  const checks = [
    checkService(last, summary),
    checkEnrollment(root, loaded),
    ...server,
    checkPolicy(last, summary, scanned.doubts),
    checkReports(root, last),
    checkModes(root),
    checkShadowing(scanned),
    checkSandbox(scanned),
    ...checkLauncher(root, loaded),
  ];
  const none = (state: Check['state']): boolean => checks.every((check) => check.state !== state);
  return { ok: none('failed'), complete: none('not-checked'), checks };
}

export function diagnosisPage({ checks }: Diagnosis): string {
  const rows = checks.flatMap(({ name, state, message, fix }) => [
    [name, { state }, message],
    ...(fix === null ? [] : [['', '', `-> ${fix}`]]),
  ]);
  const named = (state: Check['state'], what: string): string[] => {
    const names = checks.filter((check) => check.state === state).map(({ name }) => name);
    return names.length > 0 ? [`${count(names.length, 'check')} ${what}: ${names.join(', ')}.`] : [];
  };
  const summary = [...named('failed', 'failed'), ...named('not-checked', 'could not be made')].join(' ');
  const passed = 'Every check passed. "lockstep-agent status" shows the locks.';
  return `${table(null, rows)}\n\n${style.bold(plain(summary || passed))}`;
}
