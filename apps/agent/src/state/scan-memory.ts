// What earlier scans learnt of each account. It adds to what is scanned and can lower a lock, but never raises one, so
// a scan without it is only as blind as the first. Each account gets a copy of its own part, which root never reads.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readJson, writeAtomic } from '@lockstep/disk';
import { findingSchema, lockNameSchema, lockSchema, TARGET_NAMES } from '@lockstep/model';
import * as z from 'zod';
import type { Account } from '../host/accounts.js';
import { LAYOUT } from '../host/layout.js';
import type { Root } from '../host/root.js';
import { STATE } from './files.js';
import { withStateLock } from './lock.js';
import { keepSpoolFolders } from './spool/folders.js';
import { publishView, readView } from './spool/outbox.js';

export const MEMORY_FILE = join(LAYOUT.privateFolder, 'accounts.json');
const VIEW = 'account';

/** How long what a scan can no longer see is taken to be as it was. */
export const MEMORY_MS = 7 * 86_400_000;

const time = z.iso.datetime();

const homeMarkSchema = z.object({
  /** Tells the folder from another at the same path. */
  id: z.string(),
  /** The top of the file system that holds it. */
  mount: z.string(),
});
export type HomeMark = z.infer<typeof homeMarkSchema>;

const lastReadSchema = z.object({
  at: time,
  home: homeMarkSchema,
  /** For each target, the locks that this account made worse than the device leaves them. */
  locks: z.partialRecord(z.enum(TARGET_NAMES), z.partialRecord(lockNameSchema, lockSchema)),
  findings: z.array(findingSchema.extend({ lastSeenAt: time.optional() })),
});
export type LastRead = z.infer<typeof lastReadSchema>;

const rememberedSchema = z.object({
  account: z.object({
    name: z.string(),
    uid: z.number().int(),
    gid: z.number().int(),
    home: z.string(),
    shell: z.string().optional(),
    origin: z.enum(['local', 'directory', 'remembered']).optional(),
    clientPlaces: z.array(z.looseObject({ target: z.enum(TARGET_NAMES), path: z.string() })).optional(),
    knownProjects: z
      .array(z.object({ folder: z.string(), trusted: z.boolean(), unlistedAt: time.optional() }))
      .optional(),
  }),
  /** Since when its directory has not answered for it. */
  unresolvedAt: time.optional(),
  /** The last scan that could read its home. */
  last: lastReadSchema.optional(),
});

export interface Remembered {
  account: Account;
  unresolvedAt?: string;
  last?: LastRead;
}

const memorySchema = z.object({ format: z.literal(1), accounts: z.array(z.unknown()) });

/** A caller who is not root gets their own part. A damaged entry is left out, and the others count. */
export function readScanMemory(root: Root): Remembered[] {
  const stored = root.callerIsRoot
    ? readJson(root.host(MEMORY_FILE), memorySchema)
    : readView(root, VIEW, memorySchema);
  if (stored.state !== 'read') return [];
  return stored.value.accounts.flatMap((entry) => rememberedSchema.safeParse(entry).data ?? []);
}

/** Writes nothing on a machine that is not enrolled. A failure stops no report: the next scan tries again. */
export async function writeScanMemory(root: Root, accounts: readonly Remembered[]): Promise<void> {
  const isEnrolled = (): boolean => existsSync(root.host(STATE.identity));
  if (!root.callerIsRoot || !isEnrolled()) return;
  await withStateLock(root, () => {
    if (!isEnrolled()) return;
    const before = readScanMemory(root);
    writeAtomic(root.entry(MEMORY_FILE), JSON.stringify({ format: 1, accounts }), 0o600);
    publishOwnParts(root, accounts, before);
  }).catch(() => undefined);
}

/** An account that is forgotten gets an empty copy. Windows has no uids, and so no copies. */
function publishOwnParts(root: Root, accounts: readonly Remembered[], before: readonly Remembered[]): void {
  if (process.platform === 'win32') return;
  keepSpoolFolders(root);
  for (const uid of new Set([...accounts, ...before].map(({ account }) => account.uid))) {
    const own = accounts.filter(({ account }) => account.uid === uid);
    if (uid !== 0) publishView(root, VIEW, uid, { format: 1, accounts: own });
  }
}

/** A name that has passed to another uid is another account. */
export function recall(memory: readonly Remembered[], { name, uid }: Account): Remembered | undefined {
  return memory.find(({ account }) => account.name === name && account.uid === uid);
}

/** The account with the clients and projects that earlier scans found for it. */
export function withRemembered(account: Account, memory: readonly Remembered[]): Account {
  const { clientPlaces, knownProjects } = recall(memory, account)?.account ?? {};
  return { ...account, clientPlaces, knownProjects };
}
