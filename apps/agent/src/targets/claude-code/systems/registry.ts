// The Windows registry, read through PowerShell: `reg query` loses text outside the console's code page.
import { parseSettingsFile, type ManagedKind, type SettingsSource } from '@lockstep/targets';
import * as z from 'zod';
import { askPowerShell, type Commands } from '../../../host/system-programs.js';

export const POLICY_KEY = String.raw`SOFTWARE\Policies\ClaudeCode`;

/** Of one account's, which it can register without limit. */
export const MAX_DISTRIBUTIONS = 20;

// Results are quoted, because a cast to [string] leaves the result of a function that returns nothing null.
const SCRIPT = String.raw`
function Read-Policy($hive) {
  $key = 'Registry::' + $hive + '\' + '${POLICY_KEY}'
  if (Test-Path $key) { (Get-ItemProperty -LiteralPath $key).Settings }
}
function Read-Distributions($hive) {
  $key = "Registry::$hive\Software\Microsoft\Windows\CurrentVersion\Lxss"
  if (-not (Test-Path $key)) { return }
  Get-ChildItem $key | ForEach-Object { Get-ItemProperty -LiteralPath $_.PSPath } |
    Where-Object { $_.DistributionName } | Select-Object -First ${MAX_DISTRIBUTIONS + 1} | ForEach-Object {
      @{ name = "$($_.DistributionName)" -replace '(?s)^(.{100}).+', '$1'; flags = $_.Flags -as [int] }
    }
}
$profiles = Get-ChildItem 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList' | ForEach-Object {
  $sid = $_.PSChildName
  $loaded = Test-Path "Registry::HKEY_USERS\$sid" -ErrorAction SilentlyContinue
  $settings = $null
  try { if ($loaded) { $settings = Read-Policy "HKEY_USERS\$sid" } } catch { $loaded = $false }
  $wsl = $null
  try { if ($loaded) { $wsl = @(Read-Distributions "HKEY_USERS\$sid") } } catch { $wsl = $null }
  @{
    sid = $sid; home = "$((Get-ItemProperty -LiteralPath $_.PSPath).ProfileImagePath)"
    loaded = [bool]$loaded; settings = "$settings"; wsl = $wsl
  }
}
$answer = @{
  machine = "$(Read-Policy 'HKEY_LOCAL_MACHINE')"
  current = "$(Read-Policy 'HKEY_CURRENT_USER')"
  profiles = @($profiles)
}
`;

const registrySchema = z.object({
  machine: z.string(),
  current: z.string(),
  /** A user's own hive is loaded only while they are signed in. */
  profiles: z.array(
    z.object({
      sid: z.string(),
      home: z.string(),
      loaded: z.boolean(),
      settings: z.string(),
      /** Null when they could not be read. */
      wsl: z.array(z.object({ name: z.string(), flags: z.number().nullable() })).nullable(),
    }),
  ),
});
export type Registry = z.infer<typeof registrySchema>;

export function readRegistry(run: Commands, powershell: string): Registry {
  return registrySchema.parse(askPowerShell(run, powershell, SCRIPT));
}

/** `text` is the `Settings` value, empty when there is none. */
export function registrySource(hive: string, kind: ManagedKind, text: string): SettingsSource {
  const content = text === '' ? ({ state: 'absent' } as const) : parseSettingsFile(Buffer.from(text));
  return { scope: 'managed', kind, file: `${hive}\\${POLICY_KEY}`, ...content };
}
