// The agent's branches for Windows, with the system's answers stood in for. It shows nothing about Windows itself.
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomic } from '@lockstep/disk';
import { mapLocks } from '@lockstep/model';
import { CODEX_MARK, renderCodex } from '@lockstep/targets';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { judgeScan } from '../../apps/agent/src/commands/doctor/self-test/scans.js';
import { selfTest } from '../../apps/agent/src/commands/doctor/self-test/self-test.js';
import { keepStateFolders } from '../../apps/agent/src/state/folders.js';
import { LAYOUT } from '../../apps/agent/src/host/layout.js';
import { Root } from '../../apps/agent/src/host/root.js';
import { DiskFiles } from '../../apps/agent/src/host/files.js';
import { tell } from '../../apps/agent/src/state/spool/ask.js';
import { keepSpoolFolders, SPOOL } from '../../apps/agent/src/state/spool/folders.js';
import { ClaimedFile } from '../../apps/agent/src/targets/claimed-file.js';
import { codex } from '../../apps/agent/src/targets/codex/target.js';
import { scratch, type Scratch } from '../support/programs.js';

const system = vi.hoisted(() => ({ refusedRenames: 0, icaclsFails: false, ran: [] as string[] }));
vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  const renameSync = (from: string, to: string) => {
    if (system.refusedRenames-- > 0) throw Object.assign(new Error('in use'), { code: 'EPERM' });
    fs.renameSync(from, to);
  };
  return { ...fs, renameSync };
});
vi.mock('node:child_process', async (original) => ({
  ...(await original<object>()),
  execFileSync(program: string, args: string[]) {
    if (system.icaclsFails) throw new Error('Access is denied.');
    system.ran.push([program, ...args].join(' '));
  },
}));

const host = process.platform;
let folder: Scratch;
let root: Root;
beforeEach(() => {
  folder = scratch();
  root = Root.open(folder.path);
  Object.assign(system, { refusedRenames: 0, icaclsFails: false, ran: [] });
  Object.defineProperty(process, 'platform', { value: 'win32' });
});
afterEach(() => {
  Object.defineProperty(process, 'platform', { value: host });
  folder.remove();
});

test('a file that is open for a moment is replaced, and one that stays open keeps its content', () => {
  const file = join(folder.path, 'policy.json');
  writeFileSync(file, 'first');
  system.refusedRenames = 2;
  writeAtomic(file, 'second', 0o644);
  system.refusedRenames = Infinity;
  expect(() => writeAtomic(file, 'third', 0o644)).toThrow('in use');
  expect([readFileSync(file, 'utf8'), readdirSync(folder.path)]).toEqual(['second', ['policy.json']]);
});

test('the private folder is closed to users once, and a failure to close it stops the caller', () => {
  const closed = root.host(LAYOUT.privateFolder);
  system.icaclsFails = true;
  expect(() => keepStateFolders(root)).toThrow('Access is denied');
  system.icaclsFails = false;
  keepStateFolders(root);
  keepStateFolders(root);
  const list = '/inheritance:r /grant:r *S-1-5-18:(OI)(CI)F *S-1-5-32-544:(OI)(CI)F';
  expect(system.ran).toEqual([`C:\\Windows\\System32\\icacls.exe ${closed} ${list}`]);
});

test("the spool's modes are left alone, and it says why it takes no request", () => {
  keepSpoolFolders(root);
  chmodSync(root.host(SPOOL.requests), 0o777);
  keepSpoolFolders(root);
  expect(statSync(root.host(SPOOL.requests)).mode & 0o7777).toBe(0o777);
  expect(() => tell(root, { name: 'any' } as any, {})).toThrow('cannot tell on Windows');
});

test('the scan opens no share that a user names', () => {
  writeFileSync(join(folder.path, 'local'), '');
  const files = new DiskFiles(root);
  expect(files.read('/local').state).toBe('read');
  for (const path of ['\\\\host\\share\\project', '//local'])
    expect(files.read(path)).toEqual({ state: 'unreadable', reason: 'it is not on a local drive' });
});

test.each(['/etc/codex', '/etc'])(
  "Codex's file is not written, removed or taken as installed through a link at %s",
  async (link) => {
    const target = join(folder.path, 'elsewhere');
    const file = join(target, codex.file.slice(link.length));
    for (const each of [file, root.place(link)]) mkdirSync(dirname(each), { recursive: true });
    const installed = renderCodex({ settings: {} });
    writeFileSync(file, installed);
    symlinkSync(target, root.place(link));

    const written = { [codex.file]: 'claimed' };
    const claimed = new ClaimedFile('codex', codex.file, CODEX_MARK);
    expect(() => claimed.keep({ root, written, tampered: () => {} }, 'new')).toThrow(`${link} is a link`);
    const removed = codex.remove(root, { written, createdFolders: [] });
    expect([removed, readFileSync(file, 'utf8')]).toEqual([false, installed]);
    const device = { platform: 'windows' as const, sandbox: { state: 'available' as const }, gaps: [] };
    const scanner = await codex.openScanner({ root, files: new DiskFiles(root), settings: {}, ...device });
    expect(scanner.device.file.state).toBe('foreign');
  },
);

test('the self-test says which parts do not apply, and fails when its scanner cannot start', async () => {
  // No scanner is built beside the source.
  const { ok, complete, checks } = await selfTest(root);
  expect([ok, complete, checks.map(({ name, state }) => `${name} ${state}`)]).toEqual([
    false,
    true,
    [
      'scan failed',
      ...['override', 'client-sandbox', 'sandbox', 'launcher'].map((name) => `${name} not-applicable`),
    ],
  ]);
  expect(readdirSync(folder.path)).toEqual([]);
});

test.each([
  ['failIfUnavailable', 'ok'],
  ['domains', 'failed'],
])("with %s unknown, the self-test's scan is %s", (doubted, state) => {
  const locks = mapLocks((name) => ({ state: name === doubted ? 'unknown' : 'unavailable', reason: 'Why.' }));
  const scanned = { evaluation: { locks }, clients: [], projects: 0, account: { home: 'C:\\Users\\dev' } };
  expect(judgeScan(root, { device: scanned, accounts: [scanned] } as never, String).state).toBe(state);
});

test('--root is refused', () => {
  expect(() => Root.open(folder.path)).toThrow('does not work on Windows');
});
