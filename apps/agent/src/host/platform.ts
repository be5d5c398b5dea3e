import { release } from 'node:os';
import type { Platform } from '@lockstep/model';

export function currentPlatform(): Platform {
  if (process.platform === 'darwin') return 'macos';
  if (process.platform === 'win32') return 'windows';
  return /microsoft/i.test(release()) ? 'wsl' : 'linux';
}
