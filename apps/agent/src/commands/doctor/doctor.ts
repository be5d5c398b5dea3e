// Runs every check of `doctor`, and prints them.
import type { Root } from '../../host/root.js';
import { readSummary } from '../../state/ledger.js';
import { loadPublicTrust } from '../../state/stored-trust.js';
import { readout } from '../status/readout.js';
import { status } from '../status/status.js';
import { checksPage, diagnosisOf, type Diagnosis } from './check.js';
import { checkModes } from './modes.js';
import { checkLauncher, checkSandbox, checkShadowing } from './scanned.js';
import { checkServer } from './server.js';
import { checkEnrollment, checkPolicy, checkReports, checkService, checkWatches } from './service.js';

export async function diagnose(root: Root): Promise<Diagnosis> {
  const loaded = await loadPublicTrust(root);
  const [scanned, server] = await Promise.all([status(root), checkServer(root, loaded)]);
  const [last, summary] = [await readout(root), readSummary(root)];
  return diagnosisOf([
    checkService(last, summary),
    ...checkWatches(scanned.polling),
    checkEnrollment(root, loaded),
    ...server,
    checkPolicy(last, summary, scanned.doubts),
    checkReports(root, last),
    checkModes(root),
    checkShadowing(scanned),
    checkSandbox(scanned),
    ...checkLauncher(root, loaded),
  ]);
}

export function diagnosisPage({ checks }: Diagnosis): string {
  return checksPage(checks, 'Every check passed. "lockstep-agent status" shows the locks.');
}
