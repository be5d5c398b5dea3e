// The device on which a policy is tried when there is no real one.
import {
  explainer,
  policySource,
  type Explanation,
  type Probe,
  type SettingsSource,
} from '@lockstep/effective';
import type { JsonObject, Platform } from '@lockstep/settings';
import { settingAt } from './entries.js';

const SANDBOX_PLATFORMS: readonly Platform[] = ['linux', 'macos', 'wsl'];

export interface Circumstances {
  platform: Platform;
  userSettings?: JsonObject | undefined;
  sandboxMissing?: boolean | undefined;
}

/** Probes a clean machine. Its client is taken to be of a version that `settings` admit. */
export function sampleDevice(
  settings: JsonObject,
  { platform, userSettings, sandboxMissing }: Circumstances,
): (probe: Probe) => Explanation {
  const home = platform === 'macos' ? '/Users/user' : '/home/user';
  const { requiredMinimumVersion: _least, requiredMaximumVersion: _most, ...rules } = settings;
  const sources: SettingsSource[] = [policySource(rules, 'the policy')];
  if (userSettings)
    sources.push({
      scope: 'user',
      file: `${home}/.claude/settings.json`,
      state: 'read',
      settings: userSettings,
    });
  return explainer({
    runtime: 'claude-code',
    platform,
    home,
    project: `${home}/project`,
    sources,
    ...(sandboxMissing && { sandbox: { state: 'missing', reason: 'it is not installed', fix: '' } }),
  });
}

/** The platforms that have a sandbox and that `enabledPlatforms` does not exempt; Linux, if that leaves none. */
export function coveredPlatforms(settings: JsonObject): Platform[] {
  const listed = settingAt(settings, 'sandbox.enabledPlatforms');
  const covered = SANDBOX_PLATFORMS.filter((platform) => !Array.isArray(listed) || listed.includes(platform));
  return covered.length > 0 ? covered : ['linux'];
}
