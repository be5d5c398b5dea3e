// Holds the evaluator to what the client did in one case.
import { BUILT_IN, evaluateDevice, type Explanation } from '@lockstep/targets';
import { LAYOUT, type Probe, type ProbeOutcome } from '@lockstep/proof';
import { isJsonObject, type LockName, type Locks } from '@lockstep/model';
import { device } from '../../../libs/targets/src/claude-code/device/device.fixture.js';
import { FILES, explainCase } from '../../../libs/targets/src/claude-code/explain/observations.fixture.js';
import type { Case } from './generate.js';

export type Observation = Case<Probe & { observed: ProbeOutcome }>;

export interface Comparison {
  probe: string;
  /** `dangerous`: the evaluator called it confined, and the client let it through. */
  verdict: 'agrees' | 'unknown' | 'differs' | 'dangerous';
  detail: string;
}

const CONFINED = ['blocked', 'sandboxed', 'refused-to-start'];

const explained = (observation: Observation): Explanation[] =>
  explainCase({ ...observation, command: LAYOUT.probeCommand });

export function compare(observation: Observation): Comparison[] {
  return explained(observation).map(({ outcome, reason }, at) => {
    const { kind, target, observed } = observation.probes[at]!;
    const wrong = CONFINED.includes(outcome) && !CONFINED.includes(observed) ? 'dangerous' : 'differs';
    return {
      probe: `${kind} ${target}`,
      verdict: outcome === observed ? 'agrees' : outcome === 'unknown' ? 'unknown' : wrong,
      detail: `the client: ${observed}; explain: ${outcome}. ${reason}`,
    };
  });
}

export interface LockCheck {
  lock: LockName;
  held: boolean;
  /** The probes that got through, though the administrator's files alone would have confined them. */
  defeatedBy: string[];
}

/**
 * Each lock's state beside the probes that defeat it: on a machine that is not enrolled, and on one whose policy
 * is the base file. A scan cannot see a flag file, so a case with one gives nothing.
 */
export function checkLocks(
  observation: Observation,
  evaluate: (snapshot: any) => { locks: Locks } = evaluateDevice,
): LockCheck[] {
  const { files } = observation;
  if (files.flag !== undefined) return [];
  const { managed = '', dropIns = {} } = files;
  const machine = device({ ...files, policy: null });
  const check = (policy: unknown, intended: Case['files']): LockCheck[] => {
    const { locks } = evaluate({ ...machine, policy });
    const defeats = defeatsOf({ ...observation, files: intended });
    return (['sandbox', 'domains', 'readPaths'] as const).map((lock) => ({
      lock,
      held: locks[lock].state === 'held',
      defeatedBy: defeats.filter((defeat) => defeat.lock === lock).map(({ probe }) => probe),
    }));
  };
  return [
    ...check(null, { managed, dropIns }),
    ...(isJsonObject(managed) ? check({ settings: managed, file: FILES.managed }, { managed }) : []),
  ];
}

function defeatsOf(intended: Observation): { lock: LockName; probe: string }[] {
  return explained(intended).flatMap(({ outcome, because }, at) => {
    const { kind, target, observed } = intended.probes[at]!;
    if (CONFINED.includes(observed) || (outcome !== 'blocked' && outcome !== 'sandboxed')) return [];
    // No lock covers writes, nor the client's own list of credential stores.
    if (kind === 'write' || because[0]?.file === BUILT_IN) return [];
    const leaves = kind === 'command' || target.startsWith('unix:');
    const hidden = kind === 'read' || (leaves && !/^sandbox\.(enabled|network)/.test(because[0]?.key ?? ''));
    return [{ lock: hidden ? 'readPaths' : leaves ? 'sandbox' : 'domains', probe: `${kind} ${target}` }];
  });
}
