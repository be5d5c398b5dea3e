// The platform that the agent runs on, and where its state and Claude Code's managed files lie there.
import { release } from 'node:os';
import { posix, win32 } from 'node:path';
import type { Platform } from '@lockstep/model';
import { STATE_FOLDERS } from '@lockstep/settings';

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

const MANAGED_FOLDERS: Record<Platform, string> = {
  linux: '/etc/claude-code',
  wsl: '/etc/claude-code',
  macos: '/Library/Application Support/ClaudeCode',
  windows: 'C:\\Program Files\\ClaudeCode',
};

export function layoutOf(platform: Platform): Layout {
  const [managed, state] = [MANAGED_FOLDERS[platform], STATE_FOLDERS[platform]];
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

/** The agent's own folder in a home. */
export const OWN_FOLDER = '.local/state/lockstep';
