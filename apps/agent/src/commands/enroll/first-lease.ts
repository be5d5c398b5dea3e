// How a machine that never had a network gets an identity: its request goes out in a file, and a lease comes back.
import { existsSync } from 'node:fs';
import { readJson, writeAtomic } from '@lockstep/disk';
import { serverUrl, type LeaseFile, type RequestFile } from '@lockstep/protocol';
import { CommandError } from '@lockstep/terminal';
import { considerOffer, signerFor, startTrust, type Checked, type Trust } from '@lockstep/trust';
import type { Root } from '../../host/root.js';
import { fileText, STATE } from '../../state/files.js';
import { keepStateFolders } from '../../state/folders.js';
import { hasIdentity, identitySchema, identityIfIntact } from '../../state/identity.js';
import { withStateLock } from '../../state/lock.js';
import { signedDeviceProof } from '../../state/server.js';
import { pinnedBy } from './enroll.js';
import type { EnrollmentSettings } from './settings.js';
import { pendingSecrets, storedSecrets, storeEnrollment } from './store.js';

const requestedSchema = identitySchema.pick({ server: true, root: true, ca: true, proxy: true });

/** The key stays on the machine. Asking again uses the same one, so it spends no further use of the token. */
export async function makeRequest(
  root: Root,
  { server, token, ca, proxy }: EnrollmentSettings,
  replace: boolean,
): Promise<RequestFile> {
  const requested = { server: serverUrl(server), root: pinnedBy(token), ca, proxy };
  if (hasIdentity(root) && !replace)
    throw new CommandError(
      'already-enrolled',
      'This machine is enrolled. To enrol it as a new device, add --replace.',
    );
  keepStateFolders(root);
  const secrets = await withStateLock(root, () => {
    writeAtomic(root.entry(STATE.requested), fileText(requested), 0o600);
    return pendingSecrets(root);
  });
  return { type: 'lockstep-request', token, proof: await signedDeviceProof(root, secrets, token) };
}

export function isRequested(root: Root): boolean {
  return existsSync(root.host(STATE.requested));
}

/** Becomes the file's device if the file answers this machine's request. Null when no request is open. */
export function takeFirstLease(root: Root, { device, offer }: LeaseFile): Promise<Checked<Trust> | null> {
  return withStateLock(root, async () => {
    const [requested, secrets] = [readJson(root.host(STATE.requested), requestedSchema), storedSecrets(root)];
    const earlier = identityIfIntact(root);
    if (requested.state !== 'read' || !secrets || earlier?.device === device) return null;

    const start = await startTrust(offer.keys, requested.value.root);
    if (!start.ok) return start;
    const { trust, refusal } = await considerOffer(start.value, offer, device, new Date());
    if (refusal) return refusal;
    // Nothing signs the file's device id, so the lease must name this key.
    // Stops a machine from taking another's lease, and its laxer policy.
    if (trust.grant?.lease.deviceKey !== (await signerFor(secrets.key)).id)
      return { ok: false, code: 'wrong-device', message: `The lease is for another device (${device}).` };
    storeEnrollment(root, { ...requested.value, ...secrets, device }, trust, earlier);
    return { ok: true, value: trust };
  });
}
