// WSL distributions, from the scanner's own PowerShell on a stand-in registry to the page of `status`.
import { judgePolicy } from '@lockstep/targets';
import { expect, onTestFinished, test } from 'vitest';
import { distributionsOf } from '../../apps/agent/src/targets/claude-code/systems/distributions.js';
import { readRegistry } from '../../apps/agent/src/targets/claude-code/systems/registry.js';
import { joinScan } from '../../apps/agent/src/report/assess.js';
import { statusPage } from '../../apps/agent/src/commands/status/page.js';
import { scratchDevice } from '../support/device.js';
import { pwsh } from '../support/powershell.js';

const LXSS = String.raw`Software\Microsoft\Windows\CurrentVersion\Lxss`;
const REGISTRY = String.raw`
function Key($name, $values) {
  [pscustomobject]@{ PSChildName = $name; Values = $values } |
    Add-Member -PassThru ScriptMethod GetValue { $this.Values[$args[0]] }
}
$keys = @{
  'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList' =
    'dév', 'one', 'none', 'away', 'shut' | ForEach-Object { Key "S-1-5-21-$_" @{ ProfileImagePath = "C:\Users\$_" } }
  'Registry::HKEY_USERS\S-1-5-21-dév\LXSS' = @(
    (Key a @{ DistributionName = 'Ubuntu'; Flags = 15 }), (Key AppxInstallerCache @{}),
    (Key b @{ DistributionName = 'x' * 5000; Flags = 'text' }))
  'Registry::HKEY_USERS\S-1-5-21-one\LXSS' = Key a @{ DistributionName = 'Old'; Flags = 7 }
  'Registry::HKEY_USERS\S-1-5-21-shut\LXSS' = $null
}
function Test-Path($path) { $keys.Contains($path) -or $path -match 'S-1-5-21-(dév|one|none|shut)$' }
function Get-ChildItem($path) { if ($keys[$path]) { $keys[$path] } else { throw 'Access is denied.' } }
`.replaceAll('LXSS', LXSS);

async function readStandIn() {
  let script = '';
  const capture = (_: string, args: string[]) => {
    script = Buffer.from(args.at(-1)!, 'base64').toString('utf16le');
    return btoa(JSON.stringify({ machine: '', current: '', profiles: [] }));
  };
  readRegistry(capture, 'pwsh');
  const encoded = Buffer.from(REGISTRY + script, 'utf16le').toString('base64');
  const { stdout, stderr } = await pwsh(['-EncodedCommand', encoded]);
  expect(stderr).toBe('');
  return readRegistry(() => stdout, 'pwsh');
}

test("each account's distributions are listed, and an account that cannot be read says so", async () => {
  const wsl = distributionsOf((await readStandIn()).profiles, []);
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
