import { rmSync } from 'node:fs';
import { readJson, writeAtomic } from '@lockstep/disk';
import { agentRoutes, ApiError, type Client } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import {
  considerOffer,
  generateKey,
  rootOfToken,
  startTrust,
  verifyKeyBundle,
  type KeyBundle,
  type Trust,
} from '@lockstep/trust';
import { keepStateFolders, makeManagedFolders } from '../install/folders.js';
import type { Root } from '../machine/root.js';
import { fileText, STATE } from '../state/files.js';
import {
  identitySchema,
  secretsSchema,
  writeIdentity,
  type Identity,
  type Secrets,
} from '../state/identity.js';
import { EMPTY_LEDGER, writeLedger } from '../state/ledger.js';
import { withStateLock } from '../state/lock.js';
import { loadPublicTrust } from '../state/stored-trust.js';
import { CALL_TIMEOUT_MS, clientFor, newCredential, proofOf } from '../sync/server.js';
import { storeTrust } from '../sync/settle.js';

export interface EnrollRequest {
  server: string;
  token: string;
  ca: string | undefined;
  /** Join as a new device, whatever this machine was before. */
  replace: boolean;
}

/** Safe to repeat, and to interrupt: the key is on disk before the server hears of it. */
export async function enroll(root: Root, { server, token, ca, replace }: EnrollRequest): Promise<Identity> {
  const pinned = rootOfToken(token);
  if (pinned === null) {
    throw new CommandError(
      'invalid-token',
      'That is not an enrolment token, or not a whole one. "lockstep enrollment create" makes one.',
    );
  }
  const client = clientFor({ server, ca });
  const options = { timeoutMs: CALL_TIMEOUT_MS };
  // Before the token is sent, so that a wrong server never sees it.
  const keys = await client.call(agentRoutes.keys, {}, options).catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.code !== 'not-found') throw error;
    throw new CommandError('bad-url', `${client.url} is not a server's own address. Leave out the path.`);
  });
  const trust = await startTrust(keys, pinned);
  if (!trust.ok) {
    throw new CommandError(
      trust.code,
      `Refused ${client.url}: it is not the token's server. ${trust.message}`,
    );
  }

  keepStateFolders(root);
  const stored = readJson(root.host(STATE.identity), identitySchema);
  const earlier = stored.state === 'read' ? stored.value : null;
  const kept = replace || stored.state === 'absent' ? null : await sameServer(earlier, keys);
  const secrets = kept ?? (await withStateLock(root, () => pendingSecrets(root)));
  const body = { token, proof: await proofOf(root, secrets, token) };
  const { device } = await client.call(agentRoutes.enroll, { body }, options);

  const isSameDevice = kept?.device === device;
  const before = await loadPublicTrust(root);
  const mustNotLapse = !isSameDevice && before.state === 'verified' && before.trust.grant !== null;
  const first = mustNotLapse
    ? await firstGrant(clientFor({ server, ca, credential: secrets.credential }), trust.value, device)
    : trust.value;

  return withStateLock(root, () => {
    const identity: Identity = {
      format: 1,
      device,
      server: client.url,
      root: isSameDevice ? kept.root : pinned,
      ...secretsSchema.parse(secrets),
      ca,
      createdFolders: [...new Set([...(earlier?.createdFolders ?? []), ...makeManagedFolders(root)])],
    };
    if (!isSameDevice) {
      rmSync(root.host(STATE.reports), { recursive: true, force: true });
      storeTrust(root, first);
      writeLedger(root, EMPTY_LEDGER);
    }
    writeIdentity(root, identity);
    rmSync(root.entry(STATE.enrolling), { force: true });
    return identity;
  });
}

/** A machine that has a policy changes its identity only once the new one has a policy too. */
async function firstGrant(client: Client, trust: Trust, device: string): Promise<Trust> {
  const body = { keySet: trust.keys.keySet.number, lease: null, policy: null, waitSeconds: 0 };
  const { offer } = await client.call(agentRoutes.poll, { body }, { timeoutMs: CALL_TIMEOUT_MS });
  const decision = offer && (await considerOffer(trust, offer, device, new Date()));
  if (decision?.trust.grant) return decision.trust;
  const why =
    decision?.refusal?.message ?? `No policy matches the new device, ${device}: label it or publish one.`;
  throw new CommandError(
    decision?.refusal?.code ?? 'no-policy',
    `${why} This machine stays as it was until you run this again.`,
  );
}

/** A server is known by its root key, not by its address. */
async function sameServer(identity: Identity | null, keys: KeyBundle): Promise<Identity> {
  if (identity && (await verifyKeyBundle(keys, identity.root)).ok) return identity;
  const was = identity
    ? `is enrolled with another server, ${identity.server}`
    : `has a damaged ${STATE.identity}`;
  throw new CommandError(
    'already-enrolled',
    `This machine ${was}. To enrol it as a new device, add --replace.`,
  );
}

async function pendingSecrets(root: Root): Promise<Secrets> {
  const stored = readJson(root.host(STATE.enrolling), secretsSchema);
  if (stored.state === 'read') return stored.value;
  const secrets = { key: await generateKey(), ...newCredential(0) };
  writeAtomic(root.entry(STATE.enrolling), fileText(secrets), 0o600);
  return secrets;
}
