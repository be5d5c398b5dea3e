// The folder of requests, as root reads it. Any account can put anything there.
import { randomUUID } from 'node:crypto';
import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, type Stats } from 'node:fs';
import { opendir, rename, rmdir, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import type * as z from 'zod';
import type { Root } from '../../host/root.js';
import { SPOOL } from './folders.js';
import { MAX_REQUEST_BYTES, REQUEST_NAME, requestSchema, type TakenRequest } from './request.js';

export const MAX_WAITING_PER_ASKER = 200;
/** A share of its own, so that an account's sandboxes cannot crowd out the person. */
export const MAX_WAITING_FROM_SANDBOXES = 20;
/** Bounds one pass, even while an account keeps adding files. */
const MAX_ENTRIES_PER_PASS = 20_000;
const DRAFT_LIFE_MS = 60_000;

export interface WaitingRequest {
  id: string;
  path: string;
  droppedMs: number;
  insideSandbox: boolean;
}

/** Each account's requests, oldest first. Whatever is no request, or is over an account's share, is removed. */
export async function listWaiting(root: Root): Promise<Map<number, WaitingRequest[]>> {
  const folder = root.host(SPOOL.requests);
  const [waiting, counts] = [new Map<number, WaitingRequest[]>(), new Map<string, number>()];
  for await (const { name, path, stats } of entriesOf(folder)) {
    const [, id, ending] = REQUEST_NAME.exec(name) ?? [];
    const insideSandbox = ending === 'inside';
    const share = `${stats.uid} ${insideSandbox}`;
    const count = (counts.get(share) ?? 0) + 1;
    const most = insideSandbox ? MAX_WAITING_FROM_SANDBOXES : MAX_WAITING_PER_ASKER;
    const abandoned = ending === 'draft' && isAbandoned(stats);
    if (id === undefined || !isOwnersWork(stats, MAX_REQUEST_BYTES) || abandoned || count > most) {
      await discard(root, path);
      continue;
    }
    counts.set(share, count);
    if (ending === 'draft') continue;
    const request = { id, path: join(folder, name), droppedMs: stats.ctimeMs, insideSandbox };
    waiting.set(stats.uid, [...(waiting.get(stats.uid) ?? []), request]);
  }
  for (const requests of waiting.values()) requests.sort((a, b) => a.droppedMs - b.droppedMs);
  return waiting;
}

/** As many of a folder's entries as one pass takes. */
export async function* entriesOf(
  folder: string,
): AsyncGenerator<{ name: string; path: Buffer; stats: Stats }> {
  let met = 0;
  // Names as bytes: one that is not UTF-8 could otherwise never be removed.
  for await (const { name } of await opendir(folder, { encoding: 'latin1' })) {
    if (++met > MAX_ENTRIES_PER_PASS) break;
    const path = Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, 'latin1')]);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats) yield { name, path, stats };
  }
}

/** Whether a file that is still being written has been left for good. The clock may have been set back since. */
export function isAbandoned({ ctimeMs }: Stats): boolean {
  return Math.abs(Date.now() - ctimeMs) > DRAFT_LIFE_MS;
}

export type OpenedRequest = TakenRequest<unknown> & z.infer<typeof requestSchema> & { inode: number };

/** Null unless the file is a request that `uid` wrote. */
export function openRequest({ id, path, insideSandbox }: WaitingRequest, uid: number): OpenedRequest | null {
  const dropped = readDropped(path, uid, requestSchema, MAX_REQUEST_BYTES);
  if (dropped?.value.id !== id) return null;
  const { value, stats } = dropped;
  return { ...value, asker: { uid, gid: stats.gid }, at: stats.ctime, insideSandbox, inode: stats.ino };
}

/** Null unless `uid` wrote the file and it fits the schema. The checks are on the open file, which nobody can swap. */
export function readDropped<T>(
  path: string,
  uid: number,
  schema: z.ZodType<T>,
  maxBytes: number,
): { value: T; stats: Stats } | null {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(file);
    if (stats.uid !== uid || !isOwnersWork(stats, maxBytes)) return null;
    const bytes = Buffer.alloc(stats.size);
    return { value: schema.parse(JSON.parse(bytes.toString('utf8', 0, readSync(file, bytes)))), stats };
  } catch {
    return null;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** A hard link, or a file that others can write, would let one account speak as the file's owner. */
function isOwnersWork(stats: Stats, maxBytes: number): boolean {
  return stats.isFile() && stats.nlink === 1 && (stats.mode & 0o022) === 0 && stats.size <= maxBytes;
}

/**
 * A folder that is not empty is moved aside and never walked: its owner could turn a part of it into a link meanwhile.
 */
export async function discard(root: Root, path: string | Buffer): Promise<void> {
  await unlink(path)
    .catch(() => rmdir(path))
    .catch(() => rename(path, join(root.host(SPOOL.work), `refused-${randomUUID()}`)))
    .catch(() => undefined);
}
