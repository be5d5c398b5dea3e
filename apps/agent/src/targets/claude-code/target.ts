// Claude Code on a device. Its policy is a drop-in of the agent's own in a folder that other tools share, and the
// launcher that confines its extensions.
import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { draftOf, makeFolder } from '@lockstep/disk';
import type { Platform, PolicyContent } from '@lockstep/model';
import { denialsOf, isOn, SANDBOX, withActivityHooks } from '@lockstep/settings';
import {
  installedPolicy,
  renderClaudeCode,
  wantsLauncher,
  withAliasDenies,
  wholeView,
  WSLG_VIEW,
  type Launcher,
} from '@lockstep/targets';
import { restoreModes } from '../../host/kept-file.js';
import { currentPlatform, LAYOUT } from '../../host/layout.js';
import { Root } from '../../host/root.js';
import { readAliases } from '../../state/aliases.js';
import { STATE } from '../../state/files.js';
import { ACTIVITY_HOOK, keepActivityHook } from '../activity-hook.js';
import type { Installer, DeviceTarget } from '../target.js';
import { keepLauncher } from './launcher/install.js';
import { keepRelays, LAUNCHER_LEARN, LAUNCHER_PORTS } from './launcher/ports.js';

export const claudeCode: DeviceTarget = {
  file: LAYOUT.managedFile,
  keptFiles: [
    LAYOUT.managedFile,
    STATE.launcher,
    LAUNCHER_PORTS,
    ACTIVITY_HOOK,
    LAUNCHER_LEARN,
    ...['launch', 'inside', 'outside', 'bin/git'].map((name) => join(LAYOUT.launcherFolder, name)),
  ],

  async keep(installer, policy) {
    const platform = currentPlatform();
    // A launcher that is no longer wanted stays, since running clients still call it.
    const launcher: Launcher | undefined = wantsLauncher(policy, platform)
      ? await keepLauncher(installer, policy).catch((error: unknown) => ({
          failure: installer.fail(LAYOUT.launcherFolder, error),
        }))
      : undefined;
    const installed = installedPolicy(reachingWsl(policy, platform), LAYOUT.managedFile, platform, launcher);
    const hook = isOn(installed.settings, SANDBOX) ? keepActivityHook(installer) : null;
    const hasStartHook = launcher !== undefined && 'program' in launcher && platform !== 'macos';
    const settings = withAliasDenies(
      hook ? withActivityHooks(installed.settings, hook, !hasStartHook) : installed.settings,
      readAliases(installer.root),
    );
    installer.attempt(LAYOUT.managedFile, () =>
      installer.keepFile(LAYOUT.managedFile, renderClaudeCode({ settings, additions: [] }), {
        codeOf: (drift) => `managed-file-${drift}`,
      }),
    );
    if (launcher && platform !== 'macos') keepRelays(installer, settings, policy.learn === true);
  },

  remove(root, { createdFolders }) {
    const wasThere = existsSync(root.entry(LAYOUT.managedFile));
    for (const path of [LAYOUT.managedFile, draftOf(LAYOUT.managedFile)])
      rmSync(root.entry(path), { recursive: true, force: true });
    for (const folder of [LAYOUT.dropInFolder, LAYOUT.managedFolder]) {
      const path = root.entry(folder);
      if (createdFolders.includes(folder) && existsSync(path) && readdirSync(path).length === 0)
        rmdirSync(path);
    }
    return wasThere;
  },
};

/**
 * Makes the client's managed folders, and returns those that were missing. One that exists is left as it is. Enrolment
 * calls this before there is a policy, because a running client does not watch a folder that is made later.
 */
export function makeManagedFolders(root: Root): string[] {
  const missing = [LAYOUT.managedFolder, LAYOUT.dropInFolder].filter(
    (folder) => !existsSync(root.host(folder)),
  );
  for (const folder of missing) makeFolder(root.host(folder), 0o755);
  return missing;
}

/** Makes the managed folders again, and reopens those of the agent's that were closed. It needs no policy. */
export function keepManagedFolders({ root, createdFolders, attempt, tampered }: Installer): void {
  attempt(LAYOUT.dropInFolder, () => {
    makeManagedFolders(root);
    for (const folder of restoreModes(root, createdFolders))
      tampered('managed-folder-mode-changed', `${folder} had its mode changed`);
  });
}

/**
 * On Windows, makes clients in WSL obey the installed file too. A value that the author wrote wins. A distribution may
 * have no agent to find WSLg's second mount of its disk, so that is denied here.
 */
export function reachingWsl<Content extends Pick<PolicyContent, 'settings'>>(
  content: Content,
  platform: Platform,
): Content {
  if (platform !== 'windows') return content;
  const settings = { wslInheritsWindowsSettings: true, ...content.settings };
  const isNeeded = settings.wslInheritsWindowsSettings === true && denialsOf(settings).length > 0;
  return { ...content, settings: withAliasDenies(settings, isNeeded ? [wholeView(WSLG_VIEW)] : []) };
}
