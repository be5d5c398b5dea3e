import { closeSync, openSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';

export interface FileLock {
  release(): void;
}

/**
 * Takes the kernel's exclusive lock on `path`, or returns null when someone still holds it after `waitMs`.
 * The kernel drops the lock when its holder dies, so none is left stale by `kill -9`.
 */
export async function lockFile(path: string, waitMs = 0): Promise<FileLock | null> {
  // Pinned to 1.5.0 in package.json: 1.6.0 crashes Node 20 as it loads.
  const { default: native } = await import('fs-native-extensions');
  const deadline = performance.now() + waitMs;
  // Windows locks only a handle that may read or overwrite, and 'a' gives neither.
  const file = openSync(path, 'a+', 0o600);
  while (!native.tryLock(file)) {
    if (performance.now() >= deadline) {
      closeSync(file);
      return null;
    }
    await delay(10);
  }
  return { release: () => closeSync(file) };
}

/** Whether someone holds `lockFile`'s lock on `path`. The caller needs only permission to read the file. */
export async function isLocked(path: string): Promise<boolean> {
  const { default: native } = await import('fs-native-extensions');
  const file = openSync(path, 'r');
  try {
    return !native.tryLock(file, { shared: true });
  } finally {
    closeSync(file);
  }
}
