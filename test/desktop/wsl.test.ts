// WSL distributions, from the scanner's own PowerShell, constrained and on a stand-in registry, to the page of `status`.
import { readFileSync } from 'node:fs';
import { judgePolicy } from '@lockstep/targets';
import { expect, onTestFinished, test } from 'vitest';
import { distributionsOf } from '../../apps/agent/src/targets/claude-code/systems/distributions.js';
import { readRegistry } from '../../apps/agent/src/targets/claude-code/systems/registry.js';
import { joinScan } from '../../apps/agent/src/report/assess.js';
import { statusPage } from '../../apps/agent/src/commands/status/page.js';
import { scratchDevice } from '../support/device.js';
import { constrained, scriptOf } from './constrained.fixture.js';

const LXSS = String.raw`Software\Microsoft\Windows\CurrentVersion\Lxss`;
const POLICY = JSON.stringify({ note: 'é 中 😀 İ \u212a "\\' }, null, 1);
const REGISTRY = String.raw`
$values = @{ 'Registry::HKEY_LOCAL_MACHINE\SOFTWARE\Policies\ClaudeCode' = @{ Settings = '${POLICY}' } }
function Key($name, $own) {
  $path = "key $($values.Count)"
  $values[$path] = $own
  [pscustomobject]@{ PSChildName = $name; PSPath = $path }
}
function Get-ItemProperty($LiteralPath) { [pscustomobject]$values[$LiteralPath] }
$keys = @{
  'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList' =
    'dév', 'one', 'none', 'away', 'shut' | ForEach-Object { Key "S-1-5-21-$_" @{ ProfileImagePath = "C:\Users\$_" } }
  'Registry::HKEY_USERS\S-1-5-21-dév\LXSS' = @(
    (Key a @{ DistributionName = 'Ubuntu'; Flags = 15 }), (Key AppxInstallerCache @{}),
    (Key b @{ DistributionName = 'x' * 5000; Flags = 'text' }))
  'Registry::HKEY_USERS\S-1-5-21-one\LXSS' = Key a @{ DistributionName = 'Old'; Flags = 7 }
  'Registry::HKEY_USERS\S-1-5-21-shut\LXSS' = $null
}
function Test-Path($path) { $keys.Contains($path) -or $values.Contains($path) -or $path -match 'S-1-5-21-(dév|one|none|shut)$' }
function Get-ChildItem($path) { if ($keys[$path]) { $keys[$path] } else { throw 'Access is denied.' } }
`.replaceAll('LXSS', LXSS);

const { stdout, stderr } = await constrained(
  REGISTRY,
  scriptOf((run) => readRegistry(run, 'pwsh')),
);

test('any text gets out of a constrained PowerShell whole, in ASCII', () => {
  expect([stderr, stdout]).toEqual(['', expect.stringMatching(/^[ -~]+\n$/)]);
  expect(readRegistry(() => stdout, 'pwsh')).toMatchObject({ machine: POLICY, current: '' });
});

test('the packaged unit leaves the scan what WSL needs to start a Windows program, and all of /proc', () => {
  const unit = readFileSync('deploy/linux/lockstep-agent.service', 'utf8');
  expect(unit.match(/(?<=^RestrictAddressFamilies=).*/gm)!.join(' ')).toMatch(/AF_UNIX .*AF_VSOCK/);
  expect(unit).not.toMatch(/^(ProtectProc|ProcSubset|PrivatePIDs|PrivateUsers|InaccessiblePaths)=/m);
});

test("each account's distributions are listed, and an account that cannot be read says so", async () => {
  const wsl = distributionsOf(readRegistry(() => stdout, 'pwsh').profiles, []);
  expect(wsl.map(({ user, name, state, reason }) => `${user} ${name} ${state}: ${reason}`)).toEqual([
    expect.stringMatching(/^dév Ubuntu unknown: .*agent inside it/),
    expect.stringMatching(/^dév x{100} unknown: .*agent inside it/),
    expect.stringMatching(/^one Old unknown: .*WSL1/),
    expect.stringMatching(/^away null unknown: .*signed out/),
    expect.stringMatching(/^shut null unknown: .*could not be read/),
  ]);

  const machine = scratchDevice();
  onTestFinished(() => machine.remove());
  const status = (await machine.agent(['status', '--json'])).json;
  const { survey } = joinScan({
    device: { evaluation: judgePolicy({ settings: {}, file: 'the policy' }, 'windows'), clients: [], wsl },
    accounts: [],
  } as any);
  expect(statusPage(status, {})).not.toContain('WSL distributions');
  expect(statusPage({ ...status, ...survey }, {})).toMatch(/WSL distributions.*\n +Ubuntu +dév +unknown/);
});
