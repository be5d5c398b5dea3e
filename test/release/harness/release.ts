// One recorded release: the folder test/release/VERSION, and how to bring what it stored back to life.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { sql } from '../../support/postgres.js';
import { write } from './programs.js';

export const RELEASES = join(import.meta.dirname, '..');

/** The content of release.json. */
export interface Manifest {
  commit: string;
  /** The time at which the recording is looked at. */
  time: string;
  /** The address that the stored device knows. */
  url: string;
  testOnlyTokens: { approver: string; auditor: string; enrollment: string; revoked: string };
}

export interface Release extends Manifest {
  version: string;
  /** Of a file in the release's folder. */
  path(name: string): string;
  json(name: string): any;
}

export function openRelease(version: string): Release {
  const path = (name: string) => join(RELEASES, version, name);
  const json = (name: string) => JSON.parse(readFileSync(path(name), 'utf8'));
  return { ...json('release.json'), version, path, json };
}

export const allReleases = () =>
  readdirSync(RELEASES)
    .filter((name) => /^\d+\.\d+\.\d+/.test(name))
    .map(openRelease);

export const DATABASE = 'stored/database.sql';
export const EMBEDDED = 'stored/embedded-database.tar.br';
export const DEVICE = 'stored/TEST-ONLY-device.json';

export async function loadDatabase(release: Release, emptyDatabase: string): Promise<string> {
  await sql(emptyDatabase, readFileSync(release.path(DATABASE), 'utf8'));
  return emptyDatabase;
}

const TAR = { maxBuffer: 2 ** 28 };

/** The folder is 40 MB of three nearly equal databases, which only a large window compresses well. */
export function packDataFolder(dataDir: string): Buffer {
  const { BROTLI_PARAM_LARGE_WINDOW, BROTLI_PARAM_LGWIN } = constants;
  const tar = execFileSync('tar', ['--numeric-owner', '-C', dataDir, '-cf', '-', 'database'], TAR);
  return brotliCompressSync(tar, { params: { [BROTLI_PARAM_LARGE_WINDOW]: 1, [BROTLI_PARAM_LGWIN]: 26 } });
}

export function unpackDataFolder(release: Release, dataDir: string): string {
  const params = { [constants.BROTLI_DECODER_PARAM_LARGE_WINDOW]: 1 };
  const input = brotliDecompressSync(readFileSync(release.path(EMBEDDED)), { params });
  mkdirSync(dataDir, { recursive: true });
  execFileSync('tar', ['--no-same-owner', '-C', dataDir, '-xf', '-'], { input });
  return dataDir;
}

/** A machine's files by path, with the modes that git would lose. An entry with no text is a folder. */
type Files = Record<string, { mode: string; text?: string }>;

/** A mebibyte of noise that the agent keeps against a full disk, and makes again. */
const RESERVE = 'var/lib/lockstep/private/reserve';

export function packDevice(root: string): Files {
  const files: Files = {};
  for (const name of readdirSync(root, { recursive: true, encoding: 'utf8' }).sort()) {
    if (name === RESERVE) continue;
    const stats = statSync(join(root, name));
    const mode = (stats.mode & 0o7777).toString(8);
    files[name] = stats.isFile() ? { mode, text: readFileSync(join(root, name), 'utf8') } : { mode };
  }
  return files;
}

/** `url` takes the place of the address that the device enrolled with. */
export function unpackDevice(release: Release, root: string, url: string): string {
  const files: Files = release.json(DEVICE);
  // The agent keeps the hash of its public copy of the address, and would take a change to it for tampering.
  const copy = files['var/lib/lockstep/public/device.json']!.text!;
  const hashOf = (text: string) => createHash('sha256').update(text).digest('hex');
  const replaced = (text: string) =>
    text.replace(release.url, url).replace(hashOf(copy), hashOf(copy.replace(release.url, url)));
  for (const [name, { mode, text }] of Object.entries(files)) {
    if (text === undefined) mkdirSync(join(root, name), { recursive: true });
    else write(join(root, name), replaced(text));
    chmodSync(join(root, name), mode);
  }
  return root;
}
