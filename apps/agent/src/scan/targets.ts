// Codex's results for the device and its accounts, joined for a report or for `status`.
import { worstLocks } from '@lockstep/targets';
import type { CodexStanding, Runtimes } from '@lockstep/model';
import { othersAmong, withOthers, type OthersLocks } from './privacy.js';
import type { Scan } from './scan.js';
import type { AccountScanned } from './messages.js';

/** Keeps a signed report under its size limit. Every copy still counts for the locks. */
const MAX_CLIENTS = 20;

function standingsOf(accounts: readonly AccountScanned[]): CodexStanding[] {
  return accounts.flatMap(({ codex }) => codex ?? []);
}

export function runtimesOf({ device: { codex }, accounts }: Scan): Runtimes {
  if (!codex) return {};
  const all = standingsOf(accounts);
  const locks = worstLocks(
    codex.locks,
    all.map((each) => each.locks),
  );
  const clients = [codex, ...all].flatMap((each) => each.clients).slice(0, MAX_CLIENTS);
  return { codex: { ...codex, locks, clients } };
}

/** How these accounts bear on Codex's locks, naming nobody. */
export function codexBearing({ device: { codex }, accounts }: Scan, onlyBroken = false): OthersLocks {
  const theirs = standingsOf(accounts).map(({ locks }) => locks);
  return codex ? othersAmong(theirs, codex.locks, onlyBroken) : {};
}

export function withCodexOthers({ codex }: Runtimes, others: OthersLocks, scannedAt: string): Runtimes {
  return codex ? { codex: { ...codex, locks: withOthers(codex.locks, others, scannedAt) } } : {};
}
