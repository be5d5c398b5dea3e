// Who this device is: its id, key and credential, its server, and the root key that it pinned.
import { existsSync } from 'node:fs';
import { readJson, writeAtomic } from '@lockstep/disk';
import { CommandError } from '@lockstep/terminal';
import { counterSchema, marksSchema, privateKeySchema } from '@lockstep/trust';
import * as z from 'zod';
import type { Root } from '../host/root.js';
import { fileText, STATE } from './files.js';

/** The public part of an identity. */
export const enrolledDeviceSchema = z.object({
  format: z.literal(1),
  device: z.string(),
  server: z.string(),
  /** The thumbprint of the root key in the enrolment token. */
  root: z.string(),
});
export type EnrolledDevice = z.infer<typeof enrolledDeviceSchema>;

export const secretsSchema = z.object({
  key: privateKeySchema,
  credential: z.string(),
  credentialCounter: counterSchema,
  /** The marks of the machine on which the key was made. */
  marks: marksSchema,
});
export type Secrets = z.infer<typeof secretsSchema>;

export const identitySchema = enrolledDeviceSchema.extend({
  ...secretsSchema.shape,
  /** A private certificate authority, in PEM. */
  ca: z.string().optional(),
  /** It may hold a password, so it is not in the public part. */
  proxy: z.string().optional(),
  ephemeral: z.boolean().optional(),
  /** Managed folders that enrolment made, which `uninstall` removes if they are empty. */
  createdFolders: z.array(z.string()),
});
export type Identity = z.infer<typeof identitySchema>;

export function notEnrolled(): CommandError {
  return new CommandError(
    'not-enrolled',
    'This machine is not enrolled. Run: lockstep-agent enroll --server URL --token TOKEN',
  );
}

/** Whether the machine is enrolled, even if its identity is damaged. */
export function hasIdentity(root: Root): boolean {
  return [STATE.identity, STATE.device].some((file) => existsSync(root.host(file)));
}

export function readIdentity(root: Root): Identity {
  const stored = readJson(root.host(STATE.identity), identitySchema);
  if (stored.state === 'read') return stored.value;
  if (stored.state === 'absent' && !existsSync(root.host(STATE.device))) throw notEnrolled();
  const reason = stored.state === 'absent' ? 'it is missing' : stored.reason;
  throw new CommandError(
    'state-tampered',
    `${STATE.identity} is damaged: ${reason}. The installed policy stays. Enrol again with --replace.`,
  );
}

export function writeIdentity(root: Root, identity: Identity): void {
  writeAtomic(root.entry(STATE.identity), fileText(identity), 0o600);
}

/** Null when there is none, or it is damaged. */
export function identityIfIntact(root: Root): Identity | null {
  const stored = readJson(root.host(STATE.identity), identitySchema);
  return stored.state === 'read' ? stored.value : null;
}
