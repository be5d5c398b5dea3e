import type { LockName } from '@lockstep/model';

/** A way round some locks that is neither confined nor closed. While one is open, a lock is at best `observed`. */
export interface OpenRoute {
  /** The key that would use it, or its name in a few words. */
  key: string;
  locks: LockName[];
  /** What closes it, as a sentence. */
  remedy: string;
}

/** Something that runs outside the sandbox because the policy or the person at the keyboard says so. It breaks no lock. */
export interface Outside {
  name: string;
  description: string;
}

/** What gets out of the sandbox gets round both lists too. */
export const CONFINING: LockName[] = ['sandbox', 'domains', 'readPaths'];
