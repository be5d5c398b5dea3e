// Runs on a proof's scratch machine, before the runtime starts, and leaves there what the launcher needs: its own
// files, and a signed policy. It is built as `scratch-installer.cjs`. The keys are made here and never stored, so no
// key of a device or of a server takes part.
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { PolicyContent } from '@lockstep/model';
import type { InstallerJob } from '@lockstep/proof';
import { LEARN_FILE, learnFile } from '@lockstep/runtime';
import {
  digestOf,
  generateKey,
  LEASE_LIFETIME_MS,
  signerFor,
  signKeySet,
  signLease,
  signRevision,
  type StoredTrust,
} from '@lockstep/trust';
import { LAYOUT } from '../host/layout.js';
import { Root } from '../host/root.js';
import { fileText, STATE } from '../state/files.js';
import type { EnrolledDevice } from '../state/identity.js';
import { launcherFilesFor } from '../targets/claude-code/launcher/install.js';

const DEVICE = 'scratch';

async function install({
  content,
  folder,
  files: onDevice,
  root: standIn = '/',
}: InstallerJob): Promise<void> {
  // The machine's one account owns its "/", so it stands for root too.
  const root = Root.open(standIn);
  // Stops a run by hand from touching a real device's state.
  if ([STATE.device, LAYOUT.privateFolder].some((path) => existsSync(root.place(path))))
    throw new Error('This is no scratch machine: it has state of its own.');
  const { device, trust } = await signed(content);
  write(root.place(STATE.device), fileText(device), 0o644);
  write(root.place(STATE.publicTrust), fileText(trust), 0o644);
  for (const file of launcherFilesFor(root, folder)) {
    const found = onDevice?.[file.name];
    if (onDevice && !found) continue;
    const bytes = found?.changedTo === undefined ? file.content : Buffer.from(found.changedTo, 'base64');
    write(join(folder, file.name), bytes, found?.mode ?? file.mode);
  }
  if (content.learn) write(join(folder, LEARN_FILE), learnFile({ listed: [], socat: 'socat' }), 0o644);
}

async function signed(content: PolicyContent): Promise<{ device: EnrolledDevice; trust: StoredTrust }> {
  const [root, signer] = [await signerFor(await generateKey()), await signerFor(await generateKey())];
  const issuedAt = new Date().toISOString();
  const expiresAt = new Date(Date.now() + LEASE_LIFETIME_MS).toISOString();
  const keySet = { number: 1, issuedAt, keys: [{ key: signer.publicKey, revokedAt: null }] };
  const keys = { rootChain: [], keySet: await signKeySet(keySet, root) };
  const policy = { name: content.name, revision: 1, digest: digestOf(content) };
  const lease = await signLease(
    { device: DEVICE, keySet: 1, sequence: 1, issuedAt, expiresAt, policy },
    signer,
  );
  const revision = await signRevision({ revision: 1, author: 'proof', createdAt: issuedAt, content }, signer);
  return {
    device: { format: 1, device: DEVICE, server: 'https://server.invalid', root: root.id },
    trust: { format: 1, keys, latest: { keys, lease }, grant: { keys, lease, revision } },
  };
}

function write(path: string, content: string | Buffer, mode: number): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o755 });
  writeFileSync(path, content, { flag: 'wx' });
  chmodSync(path, mode);
}

install(JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as InstallerJob).catch((error: Error) => {
  process.stderr.write(`The launcher could not be installed for the proof: ${error.message}\n`);
  process.exitCode = 1;
});
