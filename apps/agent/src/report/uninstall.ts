import { mapLocks } from '@lockstep/model';
import { agentRoutes, type CallOptions } from '@lockstep/protocol';
import { nextNumber, signerFor, signReport } from '@lockstep/trust';
import { describeMachine, marksOf } from '../host/machine.js';
import type { Root } from '../host/root.js';
import type { Identity } from '../state/identity.js';
import { clientFor } from '../state/server.js';

/** The last report, after an uninstall. Without it the server would vouch for the device until its silence showed. */
export async function reportUninstall(
  root: Root,
  identity: Identity,
  lastCounter: number,
  options: CallOptions,
): Promise<void> {
  const now = new Date();
  const report = await signReport(
    {
      device: identity.device,
      counter: nextNumber(lastCounter, now),
      previous: lastCounter,
      madeAt: now.toISOString(),
      scannedAt: now.toISOString(),
      machine: describeMachine(root),
      marks: marksOf(root, identity.key),
      lease: null,
      policy: null,
      installedHash: null,
      refusal: null,
      incidents: [],
      locks: mapLocks(() => ({
        state: 'unknown',
        basis: null,
        reason:
          'Lockstep was uninstalled from this device. Install it and enrol the device again, or revoke the device.',
      })),
      findings: [],
    },
    await signerFor(identity.key),
  );
  await clientFor(identity).call(agentRoutes.report, { body: { reports: [report] } }, options);
}
