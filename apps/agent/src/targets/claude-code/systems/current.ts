import { execFileSync } from 'node:child_process';
import type { Platform } from '@lockstep/model';
import { accountsUnder } from '../../../host/accounts.js';
import { currentPlatform } from '../../../host/layout.js';
import type { Root } from '../../../host/root.js';
import { linux, wsl } from './linux.js';
import { macos } from './macos.js';
import type { Commands, System } from './system.js';
import { windows } from './windows.js';

const SYSTEMS: Record<Platform, (run: Commands) => System> = { linux, wsl, macos, windows };

export const runSystemProgram: Commands = (program, args) =>
  execFileSync(program, args, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
    env: { ...process.env, PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
    windowsHide: true,
    timeout: 15_000,
    maxBuffer: 64 * 1024 * 1024,
  });

export function currentSystem(root: Root): System {
  const system = SYSTEMS[currentPlatform()](runSystemProgram);
  if (root.folder === null) return system;
  return {
    ...system,
    accounts(files) {
      if (!files.find('/etc/passwd').stats) throw new Error('/etc/passwd is missing');
      return accountsUnder(root);
    },
  };
}
