// Whether the launcher is in force on a device, and if not, why and what mends it.
import {
  valueAt,
  type ExtensionRules,
  type Hardening,
  type JsonObject,
  type Platform,
  type PolicyContent,
} from '@lockstep/model';
import { settingsOn, SHELL_PREFIX, withLauncher, type LauncherFiles } from '@lockstep/settings';
import { learningOfCommands, type Learning } from '../learning.js';
import type { Managed } from '../sources/managed.js';

/** The launcher on a device. `failure` says why it cannot be used, and `changed` names a file that was tampered with. */
export type Launcher = LauncherFiles | { failure: string; changed?: string };

/** A verified policy as a device installs it. */
export interface InstalledPolicy {
  /** With hardening's additions, and the launcher's. */
  settings: JsonObject;
  /** Lockstep's own drop-in. */
  file: string;
  extensions?: ExtensionRules | undefined;
  hardening?: Hardening;
  learn?: true | undefined;
  /** Left out where the policy asks for none. */
  launcher?: Launcher;
}

/** For judging a policy where there is no device. */
export const ANY_LAUNCHER: LauncherFiles = { program: '/<launcher>/launch', marker: '/<launcher>/outside' };

/** Whether a device on this platform installs the launcher. Where nothing is sandboxed, nothing is confined. */
export function wantsLauncher(content: PolicyContent, platform: Platform): boolean {
  const { sandbox } = content.settings as { sandbox?: { enabledPlatforms?: string[] } };
  const isCovered = platform !== 'windows' && sandbox?.enabledPlatforms?.includes(platform) !== false;
  return content.extensions?.confine === true && isCovered;
}

/** The policy as a device with this launcher installs it in `file`. */
export function installedPolicy(
  content: PolicyContent,
  file: string,
  platform: Platform,
  launcher: Launcher = ANY_LAUNCHER,
): InstalledPolicy {
  const { extensions, hardening, learn } = content;
  const policy = { settings: settingsOn(platform, content), file, extensions, hardening, learn };
  if (!wantsLauncher(content, platform)) return policy;
  if ('failure' in launcher) return { ...policy, launcher };
  return { ...policy, launcher, settings: withLauncher(policy.settings, launcher, platform) };
}

/** For the client's shell commands. Undefined unless the policy learns. */
export function learningOf(policy: InstalledPolicy | null, platform: Platform): Learning | undefined {
  return policy?.learn && learningOfCommands(platform, 'program' in (policy.launcher ?? {}));
}

/** Each is a sentence. */
export interface Obstacle {
  reason: string;
  fix: string;
}

/** Why hooks and MCP servers are not confined. Undefined when they are. */
export function launcherObstacle(policy: InstalledPolicy | null, { values }: Managed): Obstacle | undefined {
  const obstacle = (why: string, fix: string): Obstacle => ({
    reason: `Nothing confines extensions, because ${why}.`,
    fix,
  });
  if (!policy) return obstacle('this machine is not enrolled', 'Enrol it: the agent installs the launcher.');
  const { extensions, hardening = 'none', launcher } = policy;
  if (valueAt(policy.settings, ['sandbox', 'enabled']) !== true)
    return obstacle('the policy does not turn the sandbox on', 'Set sandbox.enabled to true.');
  if (extensions?.confine === false)
    return obstacle(
      'the policy sets extensions.confine to false',
      'Set extensions.confine to true, and publish the policy.',
    );
  if (!extensions && hardening === 'none')
    return obstacle('the policy has no hardening', 'Publish it with hardening: standard.');
  if (!extensions)
    return obstacle('this revision was published before Lockstep could', 'Publish the policy again.');
  if (!launcher) return obstacle('this platform has no sandbox', 'Work on Linux, WSL2 or macOS.');
  if ('failure' in launcher) {
    const why = `the launcher cannot be used: ${launcher.failure.replace(/\.$/, '')}`;
    return obstacle(why, `${launcher.changed ? 'Run' : 'Mend that, then run'} as root: lockstep-agent sync`);
  }
  const prefix = values.get(`env.${SHELL_PREFIX}`);
  if (prefix?.value === launcher.program) return undefined;
  return prefix && prefix.origin.file !== policy.file
    ? obstacle(`${prefix.origin.file} sets ${SHELL_PREFIX}`, 'Remove it from that file.')
    : obstacle(`${policy.file} does not name the launcher`, 'Run as root: lockstep-agent sync');
}
