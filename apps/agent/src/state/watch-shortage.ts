// That the daemon has run out of file watches and polls, kept where any account's `status` and `doctor` can read it.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { readJson, writeAtomic } from '@lockstep/disk';
import * as z from 'zod';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import type { Shortage } from '../host/watcher.js';
import { daemonStateOf } from './daemon-status.js';
import { fileText } from './files.js';

const FILE = join(LAYOUT.publicFolder, 'polling.json');
const recordSchema = z.object({ format: z.literal(1), shortage: z.enum(['watches', 'instances']) });

export function recordWatchShortage(root: Root, shortage: Shortage | null): void {
  if (shortage === null) rmSync(root.entry(FILE), { force: true });
  else writeAtomic(root.entry(FILE), fileText({ format: 1, shortage }), 0o644);
}

/** Why the daemon polls, and the fix. */
export interface Polling {
  message: string;
  fix: string;
}

/** Undefined while the daemon has its watches. A record that a killed daemon left behind does not count. */
export async function daemonPolling(root: Root): Promise<Polling | undefined> {
  const stored = readJson(root.host(FILE), recordSchema);
  if (stored.state !== 'read' || (await daemonStateOf(root)) !== 'running') return undefined;
  return describeWatchShortage(stored.value.shortage);
}

export function describeWatchShortage(shortage: Shortage): Polling {
  const effect = 'so the daemon polls, and notices changes some seconds later.';
  if (process.platform !== 'linux')
    return {
      message: `No file watches are left, ${effect}`,
      fix: "Raise the service's limit of open files.",
    };
  return {
    message: `No inotify ${shortage} are left, ${effect}`,
    fix: `Raise fs.inotify.max_user_${shortage} in /etc/sysctl.d, then run: sudo sysctl --system`,
  };
}
