// The Windows registry, read through PowerShell: `reg query` loses text outside the console's code page.
import { parseSettingsFile, type ManagedKind, type SettingsSource } from '@lockstep/effective';
import * as z from 'zod';
import type { Commands } from './system.js';

export const POLICY_KEY = String.raw`SOFTWARE\Policies\ClaudeCode`;

const SCRIPT = String.raw`
$ErrorActionPreference = 'Stop'
function Read-Policy($hive) {
  $key = 'Registry::' + $hive + '\' + '${POLICY_KEY}'
  if (Test-Path $key) { (Get-Item $key).GetValue('Settings') }
}
$profiles = Get-ChildItem 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList' | ForEach-Object {
  $sid = $_.PSChildName
  $loaded = Test-Path "Registry::HKEY_USERS\$sid" -ErrorAction SilentlyContinue
  $settings = $null
  try { if ($loaded) { $settings = Read-Policy "HKEY_USERS\$sid" } } catch { $loaded = $false }
  @{ home = [string]$_.GetValue('ProfileImagePath'); loaded = [bool]$loaded; settings = [string]$settings }
}
$all = @{
  machine = [string](Read-Policy 'HKEY_LOCAL_MACHINE')
  current = [string](Read-Policy 'HKEY_CURRENT_USER')
  profiles = @($profiles)
}
[Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes((ConvertTo-Json $all -Depth 4)))
`;

const registrySchema = z.object({
  machine: z.string(),
  current: z.string(),
  /** A user's own hive is loaded only while they are signed in. */
  profiles: z.array(z.object({ home: z.string(), loaded: z.boolean(), settings: z.string() })),
});
export type Registry = z.infer<typeof registrySchema>;

export function readRegistry(run: Commands, powershell: string): Registry {
  const encoded = Buffer.from(SCRIPT, 'utf16le').toString('base64');
  const output = run(powershell, ['-NoProfile', '-NonInteractive', '-EncodedCommand', encoded]);
  return registrySchema.parse(JSON.parse(Buffer.from(output, 'base64').toString()));
}

/** `text` is the `Settings` value, empty when there is none. */
export function registrySource(hive: string, kind: ManagedKind, text: string): SettingsSource {
  const content = text === '' ? ({ state: 'absent' } as const) : parseSettingsFile(Buffer.from(text));
  return { scope: 'managed', kind, file: `${hive}\\${POLICY_KEY}`, ...content };
}
