// What the scanner tells of its way through the accounts, beside their results.
import type { Account } from '../host/accounts.js';
import type { HomeMark } from '../state/scan-memory.js';

/** It is about to touch a folder that may be a dead mount. If no message follows soon, that folder is one. */
export interface Reaching {
  kind: 'reaching';
  /** Null once every such folder has answered. */
  path: string | null;
}

/** The account cannot run a client, or has no home and never had one. */
export interface AccountSkipped {
  kind: 'skipped';
  account: Account;
}

/** How far the scan saw into an account's home. `why` completes "The home was not read, because ...". */
export type HomeReading =
  | {
      state: 'read';
      mark: HomeMark;
      /** Files and folders that are damaged, closed by their user or out of reach. A client may have loaded them. */
      hidden: string[];
    }
  /** Missing or unmounted. No client can load it, so it raises no doubt. */
  | { state: 'away'; why: string }
  /** A client may load what the scan could not read. */
  | { state: 'unread'; why: string; fix?: string };
