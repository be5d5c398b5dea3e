// The device's calls to its server.
import {
  agentRoutes,
  ApiError,
  Client,
  MAX_AGENT_REPLY_BYTES,
  type CallOptions,
  type RequestOf,
  type ResponseOf,
  type Route,
} from '@lockstep/protocol';
import { newSecret, nextNumber, sha256Hex, signDeviceProof, signerFor } from '@lockstep/trust';
import { describeMachine, marksOf } from '../host/machine.js';
import type { Root } from '../host/root.js';
import { readIdentity, writeIdentity, type Identity, type Secrets } from './identity.js';
import { withStateLock } from './lock.js';

export const CALL_TIMEOUT_MS = 20_000;

export function clientFor({
  server,
  ca,
  proxy,
  credential,
}: Pick<Identity, 'server' | 'ca' | 'proxy'> & Partial<Secrets>): Client {
  return new Client({ url: server, ca, proxy, token: credential, maxReplyBytes: MAX_AGENT_REPLY_BYTES });
}

export function newCredential(lastCounter: number): Omit<Secrets, 'key' | 'marks'> {
  return { credential: newSecret(), credentialCounter: nextNumber(lastCounter, new Date()) };
}

export async function signedDeviceProof(root: Root, secrets: Secrets, token: string | null): Promise<string> {
  const proof = {
    tokenHash: token === null ? null : sha256Hex(token),
    credentialHash: sha256Hex(secrets.credential),
    counter: secrets.credentialCounter,
    machine: describeMachine(root),
    marks: marksOf(root, secrets.key),
  };
  return signDeviceProof(proof, await signerFor(secrets.key));
}

/** Calls a device route. If the server does not know the credential, a new one is registered with a signed proof. */
export async function callAsDevice<R extends Route>(
  root: Root,
  route: R,
  request: RequestOf<R>,
  options: CallOptions,
): Promise<ResponseOf<R>> {
  const identity = readIdentity(root);
  try {
    return await clientFor(identity).call(route, request, options);
  } catch (error) {
    if (!(error instanceof ApiError) || error.code !== 'unauthorized') throw error;
    const renewed = await withStateLock(root, () => replaceCredential(root, identity));
    const body = { proof: await signedDeviceProof(root, renewed, null) };
    await clientFor(renewed).call(
      agentRoutes.renewCredential,
      { body },
      { ...options, timeoutMs: CALL_TIMEOUT_MS },
    );
    return clientFor(renewed).call(route, request, options);
  }
}

/** For an ephemeral device, being turned away is the expected end. */
export function isRetirement(root: Root, error: unknown): boolean {
  return (
    error instanceof ApiError && error.code === 'device-revoked' && readIdentity(root).ephemeral === true
  );
}

function replaceCredential(root: Root, rejected: Identity): Identity {
  const current = readIdentity(root);
  if (current.credential !== rejected.credential) return current;
  const renewed = { ...current, ...newCredential(current.credentialCounter) };
  writeIdentity(root, renewed);
  return renewed;
}
