// One whole round, with the work on exceptions, threads and proofs that a daemon would do in between.
import { relayedCode, type PolicyRef } from '@lockstep/model';
import { ApiError } from '@lockstep/protocol';
import { CommandError, plain } from '@lockstep/terminal';
import type { Incident } from '@lockstep/trust';
import type { StoredState, Reconciled } from '../enforce/reconcile.js';
import { exchangeIfReachable } from '../exceptions/exchange.js';
import type { Root } from '../host/root.js';
import { proveIfRequested } from '../proof/prove.js';
import type { Assessment } from '../report/assess.js';
import { nameOf, verdictFor, type DeviceVerdict } from '../report/verdict.js';
import { readLedger, type Ledger } from '../state/ledger.js';
import { storedProofs } from '../state/proofs.js';
import { passOnActivity, takeRequestsAndSweep } from './requests.js';
import { Round } from './round.js';

export interface SyncResult extends DeviceVerdict {
  device: string;
  /** Whether this sync installed a revision other than the one before. */
  changed: boolean;
  incidents: Incident[];
  /** An ephemeral device has had its one sync. */
  retired?: true;
}

/** Every step but the pull happens even when the server cannot be reached. */
export async function sync(root: Root): Promise<SyncResult> {
  const incidents: Incident[] = [];
  const round = new Round(root, { afterInstall: (state) => incidents.push(...state.incidents) });
  const before = await round.install();
  const pulled = await round.pull(0).catch(keepApiError);
  const pollFailed = pulled instanceof ApiError;
  const { trust } = await round.current();

  // Before the sweep, which does not settle a thread while its request is on record as waiting.
  if (!pollFailed && pulled.news.kind !== 'retired') await exchangeIfReachable(root, trust);
  await takeRequestsAndSweep(root);
  await proveIfRequested(root, trust);
  // A thread may have settled, or an exception expired, meanwhile.
  const after = await (trust?.lease?.exceptions ? round.install() : round.current());
  for (const { kind, message } of incidents) {
    if (kind === 'tampering') process.stderr.write(`lockstep-agent: tampering: ${plain(message)}\n`);
  }

  const assessment = await round.scanAndQueue({ always: !pollFailed });
  // Reports go first, except where a report retires the device.
  if (after.identity.ephemeral) await passOnActivity(root, { reachable: !pollFailed });
  const outage = pollFailed ? pulled : await round.send().catch(keepApiError);
  if (!after.identity.ephemeral) await passOnActivity(root, { reachable: !outage });
  throwIfFailed(after, pollFailed, outage ?? null);
  // Sending may have retired the device, or raised or cleared a clone flag.
  const ledger = readLedger(root);
  const result = resultOf(root, { ...after, ledger, incidents }, assessment, before.trust?.grant?.policy);
  return { ...result, ...(ledger.retired && { retired: true }) };
}

/** What `sync` and `import` answer. `earlier` is the policy that the device held before. */
export function resultOf(
  root: Root,
  { identity, trust, ledger, incidents }: Reconciled,
  { locks, runtimes }: Assessment,
  earlier: PolicyRef | undefined,
): SyncResult {
  const judged = verdictFor(trust, ledger, locks, storedProofs(root, trust?.grant?.policy), runtimes);
  const changed = JSON.stringify(judged.policy) !== JSON.stringify(earlier ?? null);
  return { device: identity.device, ...judged, changed, incidents };
}

export function throwIfNotInstalled({ fault }: Ledger): void {
  if (fault) throw new CommandError(relayedCode(fault.code), `The policy is not installed: ${fault.message}`);
}

function keepApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  throw error;
}

function throwIfFailed({ trust, ledger }: StoredState, pollFailed: boolean, outage: ApiError | null): void {
  const fail = (code: string, message: string): never => {
    throw new CommandError(relayedCode(code), `${message} ${keptPolicyNote(trust?.grant?.policy)}`);
  };
  throwIfNotInstalled(ledger);
  if (!pollFailed && ledger.revoked) fail('device-revoked', 'An administrator has revoked this device.');
  if (!pollFailed && ledger.refusal)
    fail(ledger.refusal.code, `Refused the server's reply. ${ledger.refusal.message}`);
  if (outage) fail(outage.code, outage.message);
}

export function keptPolicyNote(policy: PolicyRef | undefined): string {
  return policy ? `${nameOf(policy)} stays installed.` : 'Nothing installed was changed.';
}
