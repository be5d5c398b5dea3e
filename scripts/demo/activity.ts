// Four made-up weeks of what the demo's people asked for, and of the client sessions that they began.
import { createHash } from 'node:crypto';
import type { ActivityCount, SessionCount } from '@lockstep/model';
import type { SimulatedDevice } from '../fleet/device.js';
import { deviceOf } from '../fleet/profile.js';
import { TOOLKITS, type Toolkit } from '../fleet/toolkits.js';

const DAYS = 28;
const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];

interface Need extends Partial<Pick<ActivityCount, 'kind' | 'extension'>> {
  target: string;
  /** One device in this many has it, from a policy's first. */
  oneIn: number;
  /** The chance that it comes up on a working day. */
  daily: number;
  /** How many days ago it began. */
  began?: number;
}

/** By policy. `research` has no domain lock, so its people add their own hosts and are refused none. */
const NEEDS: Record<string, Need[]> = {
  engineering: [
    { target: 'telemetry.example.net:443', oneIn: 3, daily: 0.5 },
    { target: 'browsers.example.net:443', oneIn: 8, daily: 0.2 },
    { target: 'answers.example.org:443', kind: 'fetch', oneIn: 6, daily: 0.3 },
    { target: 'uploads.tracker.example.com:443', extension: 'tracker', oneIn: 13, daily: 0.5 },
    { target: 'db.prod.example.com:5432', oneIn: 70, daily: 0.1 },
    { target: 'api.payments.example.net:443', oneIn: 5, daily: 0.9, began: 2 },
    { target: 'paste.example.org:443', oneIn: 1000, daily: 0.5, began: 4 },
  ],
  contractors: [
    { target: 'telemetry.example.net:443', oneIn: 3, daily: 0.5 },
    { target: 'fonts.example.net:443', oneIn: 4, daily: 0.3 },
    { target: 'api.payments.example.net:443', oneIn: 8, daily: 0.9, began: 2 },
  ],
  ci: [{ target: 'coverage.example.net:443', oneIn: 4, daily: 0.6 }],
  support: [
    { target: 'status.example.com:443', oneIn: 1, daily: 0.7, began: 12 },
    { target: 'api.crm.example.net:443', oneIn: 2, daily: 0.8, began: 12 },
    { target: 'files.crm.example.net:443', oneIn: 3, daily: 0.4, began: 12 },
    { target: 'manuals.example.org:443', kind: 'fetch', oneIn: 4, daily: 0.3, began: 12 },
  ],
};

/** From 0 up to 1, and the same for the same words. */
function roll(...words: unknown[]): number {
  return createHash('sha256').update(words.join(' ')).digest().readUInt32BE() / 2 ** 32;
}

/**
 * `rank` is the device's place among those of its policy. Today's sessions began under the revision that it holds, and
 * earlier ones under the first.
 */
export function historyOf(
  { profile, trust }: SimulatedDevice,
  rank: number,
  now: number,
): { counts: ActivityCount[]; sessions: SessionCount[] } {
  const [counts, sessions]: [ActivityCount[], SessionCount[]] = [[], []];
  if (!trust.grant) return { counts, sessions };
  const { name, revision } = trust.grant.policy;
  const user = profile.account;
  const version = deviceOf(profile, null).clients[0]?.version ?? null;
  const { learn } = trust.grant.revision.content;
  // Shell commands do not learn on macOS.
  const outcomeOf = (kind: ActivityCount['kind']): ActivityCount['outcome'] =>
    learn && (kind === 'fetch' || profile.platform !== 'macos') ? 'would-block' : 'blocked';
  const { userServers = {} }: Toolkit = TOOLKITS[profile.toolkit ?? 'none'];
  const needs = (NEEDS[name] ?? []).filter(
    ({ oneIn, extension }) => rank % oneIn === 0 && (!extension || extension in userServers),
  );

  for (let ago = 0; ago <= DAYS; ago += 1) {
    const dice = (...words: string[]): number => roll(name, rank, ago, ...words);
    const at = new Date(ago === 0 ? now : now - ago * DAY_MS - dice('hour') * 6 * HOUR_MS);
    const pace = [0, 6].includes(at.getUTCDay()) ? 0.15 : 1;
    const when = { user, firstAt: at.toISOString(), lastAt: at.toISOString() };
    const asked = needs.filter(
      ({ target, daily, began = DAYS }) =>
        (ago === began && rank === 0) || (ago <= began && dice(target) < daily * pace),
    );
    for (const { target, kind = 'connect', extension } of asked)
      counts.push({
        ...when,
        kind,
        target,
        outcome: outcomeOf(kind),
        extension,
        count: 1 + Math.floor(dice(target, 'count') * 6),
      });
    if (asked.length === 0 && ago > 0 && dice('works') > 0.8 * pace) continue;
    const policy = { name, revision: ago === 0 ? revision : 1 };
    sessions.push({
      ...when,
      client: 'claude-code',
      version,
      policy,
      count: 1 + Math.floor(dice('sessions') * 4),
    });
  }
  return { counts, sessions };
}
