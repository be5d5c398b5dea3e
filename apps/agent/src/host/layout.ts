// The platform that the agent runs on, and where its state and Claude Code's managed files lie there.
import { release } from 'node:os';
import { posix, win32 } from 'node:path';
import type { Platform } from '@lockstep/model';

export function currentPlatform(): Platform {
  if (process.platform === 'darwin') return 'macos';
  if (process.platform === 'win32') return 'windows';
  return /microsoft/i.test(release()) ? 'wsl' : 'linux';
}

/** Where things are on a platform, as inside paths. */
export interface Layout {
  managedFolder: string;
  dropInFolder: string;
  /** The one file of Claude Code's that the agent owns. */
  managedFile: string;
  stateFolder: string;
  privateFolder: string;
  publicFolder: string;
  launcherFolder: string;
}

const LINUX = { managed: '/etc/claude-code', state: '/var/lib/lockstep' };
const FOLDERS: Record<Platform, typeof LINUX> = {
  linux: LINUX,
  wsl: LINUX,
  macos: {
    managed: '/Library/Application Support/ClaudeCode',
    state: '/Library/Application Support/Lockstep',
  },
  windows: { managed: 'C:\\Program Files\\ClaudeCode', state: 'C:\\Program Files\\Lockstep\\State' },
};

export function layoutOf(platform: Platform): Layout {
  const { managed, state } = FOLDERS[platform];
  const path = platform === 'windows' ? win32 : posix;
  return {
    managedFolder: managed,
    dropInFolder: path.join(managed, 'managed-settings.d'),
    managedFile: path.join(managed, 'managed-settings.d', 'zz-lockstep.json'),
    stateFolder: state,
    privateFolder: path.join(state, 'private'),
    publicFolder: path.join(state, 'public'),
    launcherFolder: path.join(state, 'launcher'),
  };
}

export const LAYOUT = layoutOf(currentPlatform());
