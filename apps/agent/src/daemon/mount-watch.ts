// Notices that a disk was mounted a second time. The kernel tells of that only by a kind of poll that Node lacks.
import { readMounts } from '@lockstep/runtime';
import type { Mount } from '@lockstep/targets';
import type { Root } from '../host/root.js';

const EVERY_MS = 10_000;

/** Returns the function that ends the watch. */
export function onMountChange(root: Root, onChange: () => void): () => void {
  if (process.platform !== 'linux') return () => {};
  const look = (): string => {
    try {
      return repeatedMounts(readMounts(root));
    } catch {
      // The scan says that it cannot read the table.
      return 'unreadable';
    }
  };
  let last = look();
  const timer = setInterval(() => {
    const [before, now] = [last, look()];
    last = now;
    if (now !== before) onChange();
  }, EVERY_MS).unref();
  return () => clearInterval(timer);
}

/** Containers and snaps come and go all day, each with a file system of its own. They call for no scan. */
function repeatedMounts(mounts: readonly Mount[]): string {
  const counts = new Map<string, number>();
  for (const { volume } of mounts) counts.set(volume, (counts.get(volume) ?? 0) + 1);
  return JSON.stringify(mounts.filter(({ volume }) => counts.get(volume) !== 1));
}
