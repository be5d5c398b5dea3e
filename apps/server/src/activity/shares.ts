// How much of a device's day is kept. Each account has a share of its own, so that none can crowd out another.
import { groupBy } from '@lockstep/model';
import type { ShareRow } from './activity.entity.js';
import type { Entries, Entry, SessionEntry, TargetEntry } from './dating.js';

type List = 'targets' | 'sessions';

/** Rows in a day. An account gets its `assured` rows even on a device that has used up its own. */
export const SHARES = {
  targets: { account: 500, device: 2000, assured: 10 },
  sessions: { account: 50, device: 500, assured: 5 },
} as const satisfies Record<List, object>;
export const MAX_ACCOUNTS = 200;
/** Of one row, and of what an account's day omits. Sums of these stay exact in JSON's numbers. */
export const MAX_COUNT = 1_000_000;
export const MAX_OMITTED = 100_000_000;

/**
 * Among rows that as many people share, the list shows every account's first few targets of a day before anyone's
 * next few. No count can buy a better turn.
 */
const TARGETS_PER_TURN = 5;
/** A device can invent accounts. Once it has this many rows of the first turn, its further ones get `LAST_TURN`. */
const FIRST_TURN_TARGETS = 50;
export const LAST_TURN = SHARES.targets.account / TARGETS_PER_TURN;

/** The accounts that a device's day has no room for. No real account has this name. */
const OTHER_ACCOUNTS = '';

/** An entry, with the count that its row has already: 0 if it has no row. */
export type Known<T extends Entry> = T & { stored: number };

export interface Admitted {
  /** Each `count` is what the row gains. `turn` applies to a new row. */
  targets: (TargetEntry & { turn: number; cutShort: boolean })[];
  sessions: SessionEntry[];
  /** Those that changed. */
  shares: ShareRow[];
  /** Those that went over just now, whose earlier rows are still to be marked. */
  exceeded: ShareRow[];
}

const dayKey = ({ deviceId, day }: Entry | ShareRow): string => `${deviceId} ${day}`;

/** Makes one entry of those that belong in one row. */
export function merged<T extends Entry>(entries: readonly T[]): T[] {
  const rowKey = ({ count: _count, firstAt: _first, lastAt: _last, ...key }: T): string =>
    JSON.stringify(key);
  return [...groupBy(entries, rowKey).values()].map((alike) =>
    alike.reduce((sum, { count, firstAt, lastAt }) => ({
      ...sum,
      count: sum.count + count,
      firstAt: firstAt < sum.firstAt ? firstAt : sum.firstAt,
      lastAt: lastAt > sum.lastAt ? lastAt : sum.lastAt,
    })),
  );
}

/** `used` has every share of the entries' devices on the entries' days. No two entries belong in one row. */
export function admit(
  entries: { targets: Known<TargetEntry>[]; sessions: Known<SessionEntry>[]; omitted: Entries['omitted'] },
  used: readonly ShareRow[],
): Admitted {
  const usedByDay = groupBy(used, dayKey);
  const days = new Map<string, DeviceDay>();
  const dayOf = (entry: Entry): DeviceDay => {
    const key = dayKey(entry);
    const day = days.get(key) ?? new DeviceDay(usedByDay.get(key) ?? []);
    days.set(key, day);
    return day;
  };

  for (const entry of entries.omitted) dayOf(entry).omit(entry, entry.count);
  const sessions = entries.sessions.map((entry) => ({
    ...entry,
    count: dayOf(entry).take('sessions', entry),
  }));
  const targets = entries.targets.map((entry) => {
    const turn = dayOf(entry).nextTurn(entry);
    return { ...entry, turn, count: dayOf(entry).take('targets', entry) };
  });
  const isKept = ({ count, stored }: Known<Entry>): boolean => count + stored > 0;
  return {
    targets: targets.filter(isKept).map((entry) => ({ ...entry, cutShort: dayOf(entry).isCutShort(entry) })),
    sessions: sessions.filter(isKept),
    shares: [...days.values()].flatMap(({ changed }) => [...changed]),
    exceeded: [...days.values()].flatMap(({ exceeded }) => exceeded),
  };
}

/** The shares of one device on one day. */
class DeviceDay {
  readonly changed = new Set<ShareRow>();
  readonly exceeded: ShareRow[] = [];
  private readonly shares: Map<string, ShareRow>;

  constructor(used: readonly ShareRow[]) {
    this.shares = new Map(used.map((share) => [share.account, Object.assign({}, share)]));
  }

  /** Gives how much of the entry's count is kept. The rest is omitted. */
  take(list: List, entry: Known<Entry>): number {
    const hasRow = entry.stored > 0 || this.addRow(list, this.shareOf(entry));
    const kept = hasRow ? Math.min(entry.count, MAX_COUNT - entry.stored) : 0;
    if (kept < entry.count) this.omit(entry, entry.count - kept);
    return kept;
  }

  omit(entry: Entry, count: number): void {
    const share = this.shareOf(entry);
    if (share.omitted === 0) this.exceeded.push(share);
    share.omitted = Math.min(share.omitted + count, MAX_OMITTED);
    this.changed.add(share);
  }

  nextTurn(entry: Entry): number {
    if (this.sum(({ targets }) => Math.min(targets, TARGETS_PER_TURN)) >= FIRST_TURN_TARGETS)
      return LAST_TURN;
    return Math.floor(this.shareOf(entry).targets / TARGETS_PER_TURN);
  }

  isCutShort(entry: Entry): boolean {
    return this.shareOf(entry).omitted > 0;
  }

  private addRow(list: List, share: ShareRow): boolean {
    const { account, device, assured } = SHARES[list];
    if (share.account === OTHER_ACCOUNTS || share[list] >= account) return false;
    if (share[list] >= assured && this.sum((each) => each[list]) >= device) return false;
    share[list]++;
    this.changed.add(share);
    return true;
  }

  private shareOf({ deviceId, day, account: asked }: Entry): ShareRow {
    const account = this.shares.has(asked) || this.shares.size < MAX_ACCOUNTS ? asked : OTHER_ACCOUNTS;
    const share = this.shares.get(account) ?? { deviceId, day, account, targets: 0, sessions: 0, omitted: 0 };
    this.shares.set(account, share);
    return share;
  }

  private sum(amountOf: (share: ShareRow) => number): number {
    let sum = 0;
    for (const share of this.shares.values()) sum += amountOf(share);
    return sum;
  }
}
