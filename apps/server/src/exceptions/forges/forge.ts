import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { BranchQuery, ForgePullRequest } from '@lockstep/protocol';
import * as z from 'zod';
import type { ForgeClient } from './forge-client.js';

/** What differs between kinds of forge. */
export interface Dialect {
  pullRequests(client: ForgeClient, query: BranchQuery): Promise<ForgePullRequest[]>;
  /** What the headers alone tell, before the body is read. */
  mayBeSigned(secret: string, headers: IncomingHttpHeaders): boolean;
  isSigned(secret: string, headers: IncomingHttpHeaders, body: Buffer): boolean;
  /** The branch whose pull request a webhook says has ended. Null for any other event. */
  endedBranch(event: unknown): { path: string; branch: string } | null;
}

export const forgeTime = z.iso
  .datetime({ offset: true })
  .transform((time) => new Date(time).toISOString())
  .nullish();

/** `owner/name` of `host/owner/name`. */
export function pathOf(repository: string): string {
  return repository.slice(repository.indexOf('/') + 1);
}

export function hostOf(repository: string): string {
  return repository.slice(0, repository.indexOf('/'));
}

/** In constant time, whatever the lengths. */
export function isSameSecret(given: unknown, expected: string): boolean {
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  return typeof given === 'string' && timingSafeEqual(hash(given), hash(expected));
}
