// Holds the evaluator to what the client did in one case.
import { BUILT_IN, evaluateDevice } from '@lockstep/targets';
import { LAYOUT, type Probe, type ProbeOutcome } from '@lockstep/proof';
import { isJsonObject, type LockName, type Locks } from '@lockstep/model';
import { planProbes } from '../../../libs/proof/src/machine/plan.js';
import { ScratchMachine } from '../../../libs/proof/src/machine/scratch-machine.js';
import { device } from '../../../libs/targets/src/claude-code/device/device.fixture.js';
import { FILES } from '../../../libs/targets/src/claude-code/explain/observations.fixture.js';
import { explainOn, sessionOn, writeMountTable } from '../../support/recorded-machine.js';
import { fixtureOf, type Case } from './generate.js';

export type Observation = Case<Probe & { observed: ProbeOutcome }>;
type Session = ReturnType<typeof sessionOn>;
type Evaluate = (snapshot: any) => { locks: Locks };

export interface Comparison {
  probe: string;
  /** `dangerous`: the evaluator called it confined, and the client let it through. */
  verdict: 'agrees' | 'unknown' | 'differs' | 'dangerous';
  detail: string;
}

export interface LockCheck {
  lock: LockName;
  held: boolean;
  /** The probes that got through, though the administrator's files alone would have confined them. */
  defeatedBy: string[];
}

export interface Verdicts {
  probes: Comparison[];
  locks: LockCheck[];
}

const CONFINED = ['blocked', 'sandboxed', 'refused-to-start'];

/** Makes the case's disk again, for the agent's readers to find what the client found. */
export function compare(observation: Observation, evaluate: Evaluate = evaluateDevice): Verdicts {
  const [machine, fixture] = [new ScratchMachine(), fixtureOf(observation)];
  try {
    machine.populate(fixture, planProbes(observation.probes, fixture));
    writeMountTable(machine.root, fixture.secondMounts);
    const session = sessionOn(machine.root, fixture.startIn);
    return { probes: compareProbes(observation, session), locks: checkLocks(observation, session, evaluate) };
  } finally {
    machine.remove();
  }
}

const explained = (session: Session, files: Case['files'], probes: readonly Probe[]) =>
  explainOn(
    session,
    files,
    probes.map((probe) => ({ ...probe, command: LAYOUT.probeCommand })),
  );

function compareProbes({ files, probes }: Observation, session: Session): Comparison[] {
  return explained(session, files, probes).map(({ outcome, reason }, at) => {
    const { kind, target, observed } = probes[at]!;
    const wrong = CONFINED.includes(outcome) && !CONFINED.includes(observed) ? 'dangerous' : 'differs';
    return {
      probe: `${kind} ${target}`,
      verdict: outcome === observed ? 'agrees' : outcome === 'unknown' ? 'unknown' : wrong,
      detail: `the client: ${observed}; explain: ${outcome}. ${reason}`,
    };
  });
}

/**
 * Each lock's state beside the probes that defeat it: on a machine that is not enrolled, and on one whose policy
 * is the base file. A scan cannot see a flag file, so a case with one gives nothing.
 */
function checkLocks(observation: Observation, session: Session, evaluate: Evaluate): LockCheck[] {
  const { files } = observation;
  if (files.flag !== undefined) return [];
  const { managed = '', dropIns = {} } = files;
  const machine = device({ ...files, policy: null });
  const users = [{ ...machine.users[0], ...session }];
  const check = (policy: unknown, intended: Case['files']): LockCheck[] => {
    const { locks } = evaluate({ ...machine, users, policy });
    const defeats = defeatsOf({ ...observation, files: intended }, session);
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

function defeatsOf(
  { files, probes, layout }: Observation,
  session: Session,
): { lock: LockName; probe: string }[] {
  const { folder, sharedGit } = session.projects[0]!;
  const alone = (more = {}): Session => ({
    ...session,
    projects: [{ folder, trusted: true, sources: [], ...more }],
  });
  // Only a deny of the whole home is meant to spare a worktree's repository.
  const [ofHome] = explained(alone(), files, [{ kind: 'read', target: LAYOUT.home }]);
  const intended = alone(ofHome?.outcome === 'blocked' ? { sharedGit } : {});
  const originals = probes.map(({ kind, target }) => ({ kind, target: layout?.sameAs[target] ?? target }));
  return explained(intended, files, originals).flatMap(({ outcome, because }, at) => {
    const { kind, target, observed } = probes[at]!;
    if (CONFINED.includes(observed) || (outcome !== 'blocked' && outcome !== 'sandboxed')) return [];
    // No lock covers writes, nor the client's own list of credential stores.
    if (kind === 'write' || because[0]?.file === BUILT_IN) return [];
    const leaves = kind === 'command' || target.startsWith('unix:');
    const hidden = kind === 'read' || (leaves && !/^sandbox\.(enabled|network)/.test(because[0]?.key ?? ''));
    return [{ lock: hidden ? 'readPaths' : leaves ? 'sandbox' : 'domains', probe: `${kind} ${target}` }];
  });
}
