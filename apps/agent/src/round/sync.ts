import { relayedCode, type PolicyRef } from '@lockstep/model';
import { ApiError } from '@lockstep/protocol';
import { CommandError, plain } from '@lockstep/terminal';
import type { Incident } from '@lockstep/trust';
import { settle, type DeviceState } from '../enforce/reconcile.js';
import { exchangeIfReachable } from '../exceptions/exchange.js';
import type { Root } from '../host/root.js';
import { proveIfAsked } from '../proof/prove-device.js';
import { assess } from '../report/assess.js';
import { sendReports } from '../report/send.js';
import { nameOf, standingOf, type DeviceStanding } from '../report/verdict.js';
import { writeReport } from '../report/write.js';
import { scan } from '../scan/scan.js';
import { readLedger } from '../state/ledger.js';
import { storedProofs } from '../state/proofs.js';
import { poll } from './poll.js';
import { takeRequestsAndSweep } from './requests.js';

export interface SyncResult extends DeviceStanding {
  device: string;
  /** Whether this sync installed a revision other than the one before. */
  changed: boolean;
  incidents: Incident[];
  /** An ephemeral device has had its one sync. */
  retired?: true;
}

/** One pull, install, evaluation and report. All but the pull happen even when the server cannot be reached. */
export async function sync(root: Root): Promise<SyncResult> {
  const before = await settle(root);
  const news = await poll(root, before.trust, 0).catch(keepApiError);
  const pulled = news instanceof ApiError ? { ...before, incidents: [] } : await settle(root, news);
  // Before the sweep, which leaves a thread alone while its request seems to wait.
  if (!(news instanceof ApiError) && news.kind !== 'retired') await exchangeIfReachable(root, pulled.trust);
  await takeRequestsAndSweep(root);
  await proveIfAsked(root, pulled.trust);
  // A thread may have settled, or an exception expired, meanwhile.
  const after = pulled.trust?.lease?.exceptions ? await settle(root) : { ...pulled, incidents: [] };
  const incidents = [...before.incidents, ...pulled.incidents, ...after.incidents];
  for (const { kind, message } of incidents) {
    if (kind === 'tampering') process.stderr.write(`lockstep-agent: tampering: ${plain(message)}\n`);
  }

  const assessment = assess(root, after.trust, await scan(root, after.trust));
  await writeReport(root, after, assessment, { always: !(news instanceof ApiError) });
  const outage = news instanceof ApiError ? news : await sendReports(root).catch(keepApiError);
  throwIfFailed(after, news instanceof ApiError, outage ?? null);

  const proofs = storedProofs(root, after.trust?.grant?.policy);
  const ledger = readLedger(root);
  const standing = standingOf(after.trust, ledger, assessment.locks, proofs, assessment.runtimes);
  const changed = JSON.stringify(standing.policy) !== JSON.stringify(before.trust?.grant?.policy ?? null);
  return {
    device: after.identity.device,
    ...standing,
    changed,
    incidents,
    ...(ledger.retired && { retired: true }),
  };
}

function keepApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  throw error;
}

function throwIfFailed({ trust, ledger }: DeviceState, pollFailed: boolean, outage: ApiError | null): void {
  const fail = (code: string, message: string): never => {
    throw new CommandError(relayedCode(code), `${message} ${whatStays(trust?.grant?.policy)}`);
  };
  if (ledger.fault)
    throw new CommandError(
      relayedCode(ledger.fault.code),
      `The policy is not installed: ${ledger.fault.message}`,
    );
  if (!pollFailed && ledger.revoked) fail('device-revoked', 'An administrator has revoked this device.');
  if (!pollFailed && ledger.refusal)
    fail(ledger.refusal.code, `Refused the server's reply. ${ledger.refusal.message}`);
  if (outage) fail(outage.code, outage.message);
}

export function whatStays(policy: PolicyRef | undefined): string {
  return policy ? `${nameOf(policy)} stays installed.` : 'Nothing installed was changed.';
}
