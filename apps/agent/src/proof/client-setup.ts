// The installed client that a proof may drive, and the device's managed files to drive it against.
import { existsSync, statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { clientBinary, type DeviceLauncher } from '@lockstep/proof';
import { sha256Hex } from '@lockstep/trust';
import { writableAmong } from '../host/exposure.js';
import { DiskFiles } from '../host/files.js';
import { LAYOUT } from '../host/layout.js';
import { Root } from '../host/root.js';
import { systemClients } from '../targets/claude-code/clients.js';
import { readManagedFolder } from '../targets/claude-code/managed-folder.js';

const MAX_MIB = 16;
const PACKAGE_ENTRIES = ['bin/claude.exe', 'cli.js'];

export interface ManagedFiles {
  managed?: Buffer;
  dropIns: Record<string, Buffer>;
}

export type ClientSetup = { binary: string; managedFiles: ManagedFiles } | { obstacle: string };

/** Null where there is no client to drive. Nothing is run. */
export function clientSetup(root: Root): ClientSetup | null {
  if (process.platform !== 'linux') return null;
  const choices = launchers(root).map(checkOwners);
  const choice = choices.find((each) => 'binary' in each) ?? choices[0];
  if (!choice || 'obstacle' in choice) return choice ?? null;
  const managedFiles = readManagedFiles(root);
  return typeof managedFiles === 'string' ? { obstacle: managedFiles } : { ...choice, managedFiles };
}

/** Changes when the client is replaced, or a managed file or the launcher is. */
export function fingerprintOf(setup: ClientSetup | null, launcher: DeviceLauncher): string {
  return sha256Hex(JSON.stringify([clientFingerprint(setup), launcher]));
}

function clientFingerprint(setup: ClientSetup | null): string | null {
  if (!setup || 'obstacle' in setup) return setup && sha256Hex(setup.obstacle);
  const { managed, dropIns } = setup.managedFiles;
  const { size, mtimeMs } = statSync(setup.binary, { throwIfNoEntry: false }) ?? {};
  const hashes = Object.entries(dropIns).map(([name, bytes]) => [name, sha256Hex(bytes)]);
  return sha256Hex(JSON.stringify([setup.binary, size, mtimeMs, managed && sha256Hex(managed), hashes]));
}

/** Host paths: the clients installed for everyone, then those on the caller's path. */
function launchers(root: Root): string[] {
  const installed = systemClients(new DiskFiles(root), root).flatMap(({ path }) =>
    ['', ...PACKAGE_ENTRIES].map((entry) => root.host(join(path, entry))),
  );
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return [...installed, ...folders.map((folder) => join(folder, 'claude'))].filter(
    (path) => existsSync(path) && statSync(path).isFile(),
  );
}

/** Whoever can change a client decides what it does and what its proof says, so that must be root or the caller. */
function checkOwners(launcher: string): { binary: string } | { obstacle: string } {
  const host = new DiskFiles(Root.open(undefined));
  const objectionTo = (path: string): { obstacle: string } | undefined => {
    const [open] = writableAmong([host.find(path)], (uid) => uid === 0 || uid === process.geteuid?.());
    return open && { obstacle: `The client was not run, because ${open.by} can change ${open.file}.` };
  };
  try {
    const objection = objectionTo(launcher);
    if (objection) return objection;
    const binary = clientBinary(launcher);
    return objectionTo(binary) ?? { binary };
  } catch (error) {
    return { obstacle: `${launcher} cannot be read (${(error as NodeJS.ErrnoException).code}).` };
  }
}

/** The files byte for byte, or why a copy would not be what a user's client finds. */
function readManagedFiles(root: Root): ManagedFiles | string {
  const files = new DiskFiles(root);
  const found: ManagedFiles = { dropIns: {} };
  for (const source of readManagedFolder(files, LAYOUT.managedFolder, true).sources) {
    const file =
      source.state === 'unreadable' || source.state === 'unscanned'
        ? source
        : files.read(source.file, MAX_MIB);
    if (file.state === 'absent') continue;
    if (file.state !== 'read') return `The client was not run, because of ${source.file}: ${file.reason}.`;
    if (source.file.startsWith(`${LAYOUT.dropInFolder}/`)) found.dropIns[basename(source.file)] = file.bytes;
    else found.managed = file.bytes;
  }
  return found;
}
