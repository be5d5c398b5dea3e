// Finds an example for each change: a probe whose outcome differs between the two policies.
import type { ChangeExample, JsonObject } from '@lockstep/model';
import type { Outcome, Probe } from '../../probe.js';
import type { Change } from '../../target.js';
import { explainer } from '../explain/explain.js';
import { sampleInput } from '../sample.js';

export type Direction = Change['direction'];

type Circumstances = Pick<ChangeExample, 'platform' | 'userSettings' | 'sandboxMissing'>;

/** A probe that may show a change. With no platform, Linux and macOS are tried. */
export type ExampleProbe = Pick<Probe, 'kind' | 'target'> & Partial<Circumstances>;

/** A change that has no example yet, with the probes that might give one. */
export interface ProbedChange extends Change {
  probes?: ExampleProbe[];
}

/** New circumstances cost a pass over the whole policy. */
const MOST_CHANGES = 500;
const MOST_CIRCUMSTANCES = 16;

const isOpen = (outcome: Outcome): boolean => outcome === 'allowed' || outcome === 'unsandboxed';

/** Finds, for each change in turn, a probe that the evaluator sees move in that change's direction. */
export function exampleFinder(
  before: JsonObject,
  after: JsonObject,
): (change: ProbedChange) => ChangeExample | null {
  const devices = new Map<string, ReturnType<typeof sampleDevice>[]>();
  let left = MOST_CHANGES;
  return ({ probes = [], direction }) => {
    if (probes.length === 0 || left-- <= 0) return null;
    for (const { kind, target, ...given } of probes) {
      for (const platform of given.platform ? [given.platform] : (['linux', 'macos'] as const)) {
        const circumstances = { ...given, platform };
        const id = JSON.stringify(circumstances);
        if (!devices.has(id) && given.userSettings && devices.size >= MOST_CIRCUMSTANCES) continue;
        const pair = devices.get(id) ?? [before, after].map((side) => sampleDevice(side, circumstances));
        devices.set(id, pair);
        const [old = 'unknown', next = 'unknown'] = pair.map((device) => device({ kind, target }).outcome);
        const moves = isOpen(old) !== isOpen(next) && isOpen(next) === (direction === 'widens');
        if (moves && old !== 'unknown' && next !== 'unknown')
          return { kind, target, ...circumstances, before: old, after: next };
      }
    }
    return null;
  };
}

function sampleDevice(
  settings: JsonObject,
  { platform, userSettings, sandboxMissing }: Circumstances,
): ReturnType<typeof explainer> {
  const sandbox = sandboxMissing
    ? ({ state: 'missing', reason: 'it is not installed', fix: '' } as const)
    : undefined;
  return explainer(sampleInput(settings, { platform, sandbox }, userSettings));
}
