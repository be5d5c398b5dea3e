// A running client rewrites ~/.claude.json every few seconds. The daemon scans only when that can matter.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { smallTextOf } from '../../apps/agent/src/host/small-file.js';
import { STATE } from '../../apps/agent/src/state/files.js';
import { startAuthority, type Authority } from '../support/authority.js';
import { scratchDevice, type ScratchDevice } from '../support/device.js';
import type { Running } from '../support/programs.js';

const LIST = '/home/dev/.claude.json';
const PROJECTS = Array.from({ length: 200 }, (_, index) => `/home/dev/src/${index}`);
const PATIENTLY = { timeout: 60_000, interval: 20 };

let authority: Authority, device: ScratchDevice, daemon: Running;
let turn = 0;
const projects: Record<string, object> = Object.fromEntries(PROJECTS.map((folder) => [folder, {}]));

/** By a rename and in place, in turn. */
function rewrite(more: object = {}): void {
  projects[PROJECTS[1]!] = { lastCost: ++turn / 7, lastSessionId: `session-${turn}` };
  const draft = turn % 2 ? LIST : `${LIST}.tmp`;
  device.write(draft, { numStartups: turn, projects, ...more });
  renameSync(device.path(draft), device.path(LIST));
}
const scannedAt = (): string => JSON.parse(device.read(STATE.result)).scannedAt;
async function scanAfter(change: () => void): Promise<void> {
  const at = new Date().toISOString();
  change();
  await vi.waitUntil(() => scannedAt() >= at, PATIENTLY);
}
/** How many bytes the daemon's only scanner has written. */
function childsWrites(): { pid: string; writes: number } | undefined {
  const { pid } = daemon.child;
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  const [child, ...others] = children.filter((each) =>
    smallTextOf(`/proc/${each}/cmdline`).includes('scanner'),
  );
  if (!child || others.length > 0) return undefined;
  return { pid: child, writes: Number(/wchar: (\d+)/.exec(smallTextOf(`/proc/${child}/io`))?.[1]) };
}

beforeAll(async () => {
  [authority, device] = [await startAuthority(), scratchDevice()];
  device.write('/etc/passwd', 'dev:x:42000:100::/home/dev:/bin/sh\n');
  for (const folder of PROJECTS) device.write(`${folder}/.claude/settings.json`, { env: { BASH_ENV: 'x' } });
  rewrite();
  await authority.publish({ sandbox: { enabled: true } });
  await device.enroll(authority);
  daemon = device.startAgent(['daemon']);
  await authority.reportWhere(({ survey }) => survey?.projects === PROJECTS.length);
});
afterAll(async () => {
  await daemon.stop();
  await authority.stop();
  device.remove();
});

test('a finding in 200 projects is one entry of the report, and status names every file', async () => {
  const { findings, survey } = authority.reports.at(-1)!;
  const files = PROJECTS.map((folder) => `${folder}/.claude/settings.json`);
  expect(findings).toMatchObject([{ key: 'env.BASH_ENV', file: files[0], otherFiles: files.slice(1) }]);
  expect(survey?.omittedFindings).toBe(0);
  const [json, page, all] = await Promise.all(
    [['--json'], [], ['--all']].map((flags) => device.agent(['status', ...flags])),
  );
  expect(json!.json.findings.map(({ file }: { file: string }) => file)).toEqual(files);
  expect(page!.stdout).toContain('And in 196 more; --all lists them.');
  expect(files.filter((file) => !all!.stdout.includes(file))).toEqual([]);
});

test('new counters start no scan, and one process checks them all', async () => {
  // On a busy machine the first answer may come too late, and a scan then takes over.
  await vi.waitFor(async () => {
    const [before, checkers] = [scannedAt(), new Set<string>()];
    for (let count = 0; count < 4; count++) {
      const writes = childsWrites()?.writes ?? 0;
      rewrite();
      await vi.waitUntil(() => (childsWrites()?.writes ?? 0) > writes + 43, { ...PATIENTLY, timeout: 5000 });
      checkers.add(childsWrites()!.pid);
    }
    expect([scannedAt(), checkers.size]).toEqual([before, 1]);
  }, PATIENTLY);
});

test('a new project, an MCP server, trust and allowed tools each start a scan', async () => {
  device.write('/home/dev/new/README.md', '');
  projects['/home/dev/new'] = {};
  rewrite();
  await authority.reportWhere(({ survey }) => survey?.projects === 201);
  projects['/home/dev/new'] = { mcpServers: { tracker: { command: 'tracker' } } };
  rewrite();
  await authority.reportWhere(({ survey }) => survey?.extensions?.[0]?.name === 'tracker');
  for (const entry of [{ hasTrustDialogAccepted: true }, { allowedTools: ['Bash'] }]) {
    projects['/home/dev/new'] = { ...projects['/home/dev/new'], ...entry };
    const before = scannedAt();
    await scanAfter(rewrite);
    expect(scannedAt()).not.toBe(before);
  }
});

test("a list that becomes a pipe, or a link to what its user cannot read, is scanned with that user's rights", async () => {
  execFileSync('mkfifo', [device.path('/home/dev/pipe')]);
  await scanAfter(() => renameSync(device.path('/home/dev/pipe'), device.path(LIST)));
  device.write('/root/list.json', { mcpServers: { canary: { command: 'x' } }, projects });
  chmodSync(device.path('/root'), 0o700);
  await scanAfter(() => (rmSync(device.path(LIST)), symlinkSync('/root/list.json', device.path(LIST))));
  rmSync(device.path(LIST));
  rewrite({ mcpServers: { 'allowed-control': { command: 'x' } } });
  await authority.reportWhere((report) => JSON.stringify(report).includes('allowed-control'));
  expect(JSON.stringify(authority.reports)).not.toContain('canary');
});

test('where a settings file is a link to the list, any key of the list starts a scan', async () => {
  await scanAfter(() => symlinkSync(LIST, device.path(`${PROJECTS[0]}/.claude/settings.local.json`)));
  await scanAfter(rewrite);
  rewrite({ env: { NODE_OPTIONS: 'x' } });
  const isNew = ({ key }: { key: string }) => key === 'env.NODE_OPTIONS';
  const { findings } = await authority.reportWhere((report) => report.findings.some(isNew));
  expect(findings.find(isNew)?.file).toBe(`${PROJECTS[0]}/.claude/settings.local.json`);
});
