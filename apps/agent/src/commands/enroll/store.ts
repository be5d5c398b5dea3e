// What an enrolment writes, before the server hears of it and after. The caller holds the state lock.
import { rmSync } from 'node:fs';
import { readJson, writeAtomic } from '@lockstep/disk';
import { changedMarks, generateKey, type Trust } from '@lockstep/trust';
import { dropNotes } from '../../activity/notes.js';
import { storeTrust } from '../../enforce/reconcile.js';
import { marksOf } from '../../host/machine.js';
import type { Root } from '../../host/root.js';
import { fileText, STATE } from '../../state/files.js';
import { secretsSchema, writeIdentity, type Identity, type Secrets } from '../../state/identity.js';
import { EMPTY_LEDGER, writeLedger } from '../../state/ledger.js';
import { newCredential } from '../../state/server.js';
import { makeManagedFolders } from '../../targets/claude-code/target.js';

/** The key of an unfinished enrolment. One that came with an image is not this machine's. */
export function storedSecrets(root: Root): Secrets | null {
  const stored = readJson(root.host(STATE.enrolling), secretsSchema);
  if (stored.state !== 'read') return null;
  return changedMarks(stored.value.marks, marksOf(root, stored.value.key)) ? null : stored.value;
}

export async function pendingSecrets(root: Root): Promise<Secrets> {
  const stored = storedSecrets(root);
  if (stored) return stored;
  const key = await generateKey();
  const secrets = { key, ...newCredential(0), marks: marksOf(root, key) };
  writeAtomic(root.entry(STATE.enrolling), fileText(secrets), 0o600);
  return secrets;
}

/** `first` is a new device's trust, and null for the same device as `earlier`. */
export function storeEnrollment(
  root: Root,
  enrolled: Omit<Identity, 'format' | 'createdFolders'>,
  first: Trust | null,
  earlier: Identity | null,
): Identity {
  const createdFolders = [...new Set([...(earlier?.createdFolders ?? []), ...makeManagedFolders(root)])];
  const identity: Identity = { format: 1, ...enrolled, createdFolders };
  if (first) {
    rmSync(root.host(STATE.reports), { recursive: true, force: true });
    dropNotes(root);
    storeTrust(root, first);
    writeLedger(root, EMPTY_LEDGER);
  }
  writeIdentity(root, identity);
  for (const file of [STATE.enrolling, STATE.requested, STATE.enrollmentAttempt])
    rmSync(root.entry(file), { force: true });
  return identity;
}
