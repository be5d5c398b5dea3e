// The poll by which a device asks its server for a newer lease.
import { agentRoutes, ApiError, type Poll } from '@lockstep/protocol';
import { FEATURES, heldLeaseSchema, type Trust } from '@lockstep/trust';
import { heldLeaseBytes, type PolicyNews } from '../enforce/reconcile.js';
import type { Root } from '../host/root.js';
import { readLedger } from '../state/ledger.js';
import { lastProofRequest, recordProofRequest } from '../state/proofs.js';
import { CALL_TIMEOUT_MS, callAsDevice, isRetirement } from '../state/server.js';

/** Asks the server for anything newer than `trust`. Throws an `ApiError` when it gets no answer to that. */
export async function poll(
  root: Root,
  trust: Trust | null,
  waitSeconds: number,
  signal?: AbortSignal,
): Promise<PolicyNews> {
  if (readLedger(root).retired) return { kind: 'retired' };
  const body = pollBody(root, trust, waitSeconds);
  try {
    const timeoutMs = waitSeconds * 1000 + CALL_TIMEOUT_MS;
    const { offer, merged, proofRequest } = await callAsDevice(
      root,
      agentRoutes.poll,
      { body },
      { timeoutMs, signal },
    );
    recordProofRequest(root, proofRequest);
    return offer ? { kind: 'offer', offer, asked: heldLeaseBytes(trust) } : { kind: 'nothing-new', merged };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (isRetirement(root, error)) return { kind: 'retired' };
    if (error.code === 'device-revoked') return { kind: 'revoked' };
    if (error.code !== 'too-large' && error.code !== 'bad-reply') throw error;
    return { kind: 'unreadable', code: error.code, message: error.message };
  }
}

export function pollBody(root: Root, trust: Trust | null, waitSeconds: number): Poll {
  return {
    keySet: trust?.keys.keySet.number ?? 0,
    lease: trust?.lease ? heldLeaseSchema.parse(trust.lease) : null,
    policy: trust?.grant?.policy ?? null,
    monitored: trust?.monitored?.policy ?? null,
    proofRequest: lastProofRequest(root),
    features: [...FEATURES],
    waitSeconds,
  };
}
