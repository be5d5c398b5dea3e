// Tries each mount before the scan first enters it, so that one which hangs is named and costs only what lies in it.
import { dirname } from 'node:path';
import { readMounts } from '@lockstep/runtime';
import { DiskFiles, type MountOptions } from '../../host/files.js';
import type { Root } from '../../host/root.js';
import type { Announce } from './find-accounts.js';
import { entranceOf } from './homes.js';

/** Each costs a wait and a new scanner. Beyond this many, a further one costs the account that leads to it. */
const MAX_NAMED = 10;
/** macOS has no table of mounts that a file gives. It mounts shares and disks in this folder. */
const VOLUMES = '/Volumes';

/** `deadMounts` are those on which earlier scanners hung. */
export function guardMounts(root: Root, deadMounts: readonly string[], announce: Announce): MountOptions {
  if (deadMounts.length >= MAX_NAMED) return { deadMounts };
  const points = new Set(readMounts(root).map(({ point }) => point));
  const tried = new Set(['/']);
  return {
    deadMounts,
    beforeTouching(path) {
      if (tried.has(path) || !(points.has(path) || dirname(path) === VOLUMES)) return;
      tried.add(path);
      // The reader is synchronous, so it cannot wait. A short line leaves at once while the agent keeps reading.
      void announce(path);
      entranceOf(new DiskFiles(root), path);
      void announce(null);
    },
  };
}
