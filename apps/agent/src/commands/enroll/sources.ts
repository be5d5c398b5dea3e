// Where each system keeps the enrolment settings. Whoever can write them chooses the machine's policy.
import { decoderFor } from '@lockstep/encoding';
import type { Platform } from '@lockstep/model';
import { parseSettingsFile } from '@lockstep/targets';
import * as z from 'zod';
import { DiskFiles, type Place } from '../../host/files.js';
import { currentPlatform } from '../../host/layout.js';
import type { Root } from '../../host/root.js';
import { runSystemProgram, askPowerShell, POWERSHELL, type Commands } from '../../host/system-programs.js';
import { dictionaryIn } from '../../targets/preferences.js';
import { badSettings, FILE_NAMES, PROFILE_NAMES, settingsIn, type FoundSettings } from './settings.js';

export const SETTINGS_FILE = '/etc/lockstep/enrollment.json';
/** The machine's, never a user's. It is Lockstep's own domain: a key in the client's would shadow the policy. */
export const SETTINGS_PROFILE = '/Library/Managed Preferences/dev.lockstep.agent.plist';
export const SETTINGS_KEY = String.raw`HKLM\SOFTWARE\Policies\Lockstep`;

const STICKY = 0o1000;

const REGISTRY_SCRIPT = String.raw`
$path = 'Registry::${SETTINGS_KEY}'
$answer = @{}
if (Test-Path $path) {
  $values = Get-ItemProperty -LiteralPath $path
  foreach ($name in '${Object.values(PROFILE_NAMES).join("', '")}') { $answer[$name] = "$($values.$name)" }
}
`;

/** On macOS a profile outranks the file, even when it is refused. */
export function findSettings(
  root: Root,
  platform: Platform = currentPlatform(),
  run: Commands = runSystemProgram,
): FoundSettings {
  if (platform === 'windows') return inRegistry(run);
  if (platform !== 'macos') return inFile(root, SETTINGS_FILE, fromJson);
  const profile = inFile(root, SETTINGS_PROFILE, fromPlist);
  const file = profile.state === 'absent' ? inFile(root, SETTINGS_FILE, fromJson) : profile;
  return file.state === 'absent' ? profile : file;
}

function inFile(
  root: Root,
  source: string,
  parse: (source: string, bytes: Buffer) => FoundSettings,
): FoundSettings {
  const files = new DiskFiles(root);
  const file = files.read(source, 1);
  if (file.state === 'absent') return { source, state: 'absent' };
  if (file.state === 'unreadable') return badSettings(source, file.reason);
  const open = openToOthers(root, files.find(source));
  if (open === undefined) return parse(source, file.bytes);
  const reason = `accounts other than root can write ${open}. Check the settings, then run: chown root ${open} && chmod go-w ${open}`;
  return { source, state: 'refused', code: 'unsafe-settings', reason };
}

/** The first of a file, the links to it and the folders above them that another account could change. */
function openToOthers(root: Root, place: Place): string | undefined {
  for (const { path, stats, folder } of [place, ...place.links]) {
    if (!stats || !root.standsForRoot(stats.uid)) return path;
    // A link's mode means nothing, and in a sticky folder nobody can replace what root owns.
    const modeCounts = !stats.isSymbolicLink() && !(stats.isDirectory() && stats.mode & STICKY);
    if (modeCounts && stats.mode & 0o022) return path;
    const above = folder && openToOthers(root, folder);
    if (above) return above;
  }
  return undefined;
}

function fromJson(source: string, bytes: Buffer): FoundSettings {
  const content = parseSettingsFile(Buffer.from(decoderFor(bytes).decode(bytes)));
  if (content.state === 'read') return settingsIn(source, content.settings, FILE_NAMES);
  return badSettings(
    source,
    content.state === 'invalid' ? `${content.reason}, at line ${content.line}` : 'it is empty',
  );
}

function fromPlist(source: string, bytes: Buffer): FoundSettings {
  const values = dictionaryIn(bytes);
  return values
    ? settingsIn(source, values, PROFILE_NAMES)
    : badSettings(source, 'it is not a property list that holds a dictionary');
}

/** Windows lets only administrators write under `HKLM\SOFTWARE\Policies`. */
function inRegistry(run: Commands): FoundSettings {
  let values: Record<string, string>;
  try {
    values = z.record(z.string(), z.string()).parse(askPowerShell(run, POWERSHELL, REGISTRY_SCRIPT));
  } catch {
    return badSettings(SETTINGS_KEY, 'PowerShell could not read it');
  }
  if (!Object.values(values).some(Boolean)) return { source: SETTINGS_KEY, state: 'absent' };
  return settingsIn(SETTINGS_KEY, values, PROFILE_NAMES);
}
