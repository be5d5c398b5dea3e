// Picks the reader of accounts and managed settings for the system that the agent runs on.
import type { Platform } from '@lockstep/model';
import { accountsUnder } from '../../../host/accounts.js';
import { currentPlatform } from '../../../host/layout.js';
import type { Root } from '../../../host/root.js';
import { runSystemProgram, type Commands } from '../../../host/system-programs.js';
import { linux, wsl } from './linux.js';
import { macos } from './macos.js';
import type { System } from './system.js';
import { windows } from './windows.js';

const SYSTEMS: Record<Platform, (run: Commands) => System> = { linux, wsl, macos, windows };

export function currentSystem(root: Root): System {
  const system = SYSTEMS[currentPlatform()](runSystemProgram);
  if (root.folder === null) return system;
  return {
    ...system,
    directory: undefined,
    accounts(files) {
      if (!files.find('/etc/passwd').stats) throw new Error('/etc/passwd is missing');
      return accountsUnder(root).map((account) => ({ ...account, origin: 'local' }));
    },
  };
}
