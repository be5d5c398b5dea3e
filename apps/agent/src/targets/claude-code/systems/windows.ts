// Accounts and managed settings on Windows.
import { win32 } from 'node:path';
import { layoutOf } from '../../../host/layout.js';
import { POWERSHELL, type Commands } from '../../../host/system-programs.js';
import { readManagedFolder } from '../managed-folder.js';
import { distributionsOf } from './distributions.js';
import { POLICY_KEY, readRegistry, registrySource, type Registry } from './registry.js';
import { straysAt, type System } from './system.js';

const { managedFolder } = layoutOf('windows');
const RETIRED = String.raw`C:\ProgramData\ClaudeCode\managed-settings.json`;

export function windows(run: Commands): System {
  let cached: Registry | undefined;
  const registry = (): Registry => (cached ??= readRegistry(run, POWERSHELL));
  return {
    // Windows has no uids.
    accounts: () =>
      registry().profiles.map(({ home }) => ({ name: win32.basename(home), uid: -1, gid: -1, home })),
    devicePolicy(files) {
      const folder = readManagedFolder(files, managedFolder, false);
      return {
        ...folder,
        sources: [registrySource('HKLM', 'os-policy', registry().machine), ...folder.sources],
        strays: [
          ...folder.strays,
          ...straysAt(files, [RETIRED], 'that path is no longer read, since version 2.1.75'),
        ],
        gaps: [
          {
            file: `the access list of ${managedFolder}`,
            reason: 'it cannot do so on Windows',
            fix: 'Native Windows has no sandbox: leave it out of sandbox.enabledPlatforms, and work in WSL2.',
          },
        ],
      };
    },
    distributions: (managed) => distributionsOf(registry().profiles, managed),
    accountPolicy(_, { name, home }) {
      const profile = registry().profiles.find((each) => each.home === home);
      if (profile?.loaded) return [registrySource(`HKCU (${name})`, 'user-registry', profile.settings)];
      // It ranks last, so it can add to nothing that an administrator has set.
      const file = `HKCU (${name})\\${POLICY_KEY}`;
      return [{ scope: 'managed', kind: 'user-registry', file, state: 'absent' }];
    },
  };
}
