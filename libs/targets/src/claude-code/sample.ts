// The device on which a policy is tried when there is no real one.
import type { JsonObject, Platform, PolicyContent } from '@lockstep/model';
import { settingAt } from '@lockstep/settings';
import { isExtensionProbe, type ExtensionProbe, type Explanation, type Probe } from '../probe.js';
import { explainer } from './explain/explain.js';
import { type ExplainInput } from './explain/start.js';
import { installedPolicy } from './extensions/confinement.js';
import { explainExtension } from './extensions/explain.js';
import { policySource, type SettingsSource } from './sources/source.js';

const SANDBOX_PLATFORMS: readonly Platform[] = ['linux', 'macos', 'wsl'];

export interface Circumstances {
  platform: Platform;
  userSettings?: JsonObject | undefined;
  sandboxMissing?: boolean | undefined;
}

/** Probes a clean machine with these settings. */
export function sampleDevice(
  settings: JsonObject,
  circumstances: Circumstances,
): (probe: Probe) => Explanation {
  return explainer(sampleInput(settings, circumstances));
}

/** The same with a whole policy and its launcher, so that extensions can be probed too. */
export function sampleDeviceUnder(
  content: PolicyContent,
  circumstances: Circumstances,
): (probe: Probe | ExtensionProbe) => Explanation {
  const policy = installedPolicy(content, 'the policy', circumstances.platform);
  const input = sampleInput(policy.settings, circumstances);
  const ofCommands = explainer(input);
  return (probe) => (isExtensionProbe(probe) ? explainExtension(input, policy, probe) : ofCommands(probe));
}

/** The sample's client is taken to be of a version that the settings admit. */
function withoutVersions(settings: JsonObject): JsonObject {
  const { requiredMinimumVersion: _least, requiredMaximumVersion: _most, ...rules } = settings;
  return rules;
}

function sampleInput(
  settings: JsonObject,
  { platform, userSettings, sandboxMissing }: Circumstances,
): ExplainInput {
  const home = platform === 'macos' ? '/Users/user' : '/home/user';
  const sources: SettingsSource[] = [policySource(withoutVersions(settings), 'the policy')];
  if (userSettings)
    sources.push({
      scope: 'user',
      file: `${home}/.claude/settings.json`,
      state: 'read',
      settings: userSettings,
    });
  return {
    runtime: 'claude-code',
    platform,
    home,
    project: `${home}/project`,
    sources,
    ...(sandboxMissing && { sandbox: { state: 'missing', reason: 'it is not installed', fix: '' } }),
  };
}

/** The platforms that have a sandbox and that `enabledPlatforms` does not exempt; Linux, if that leaves none. */
export function coveredPlatforms(settings: JsonObject): Platform[] {
  const listed = settingAt(settings, 'sandbox.enabledPlatforms');
  const covered = SANDBOX_PLATFORMS.filter((platform) => !Array.isArray(listed) || listed.includes(platform));
  return covered.length > 0 ? covered : ['linux'];
}
