// From a matrix and its recordings to a verdict. Pure: it runs nothing and reads no disk.
import { LOCK_NAMES, mapLocks, type LockName } from '@lockstep/model';
import { Forecast } from '../matrix/forecast.js';
import {
  CLEAN,
  confines,
  EVIDENCE_KINDS,
  launchesOf,
  probeText,
  SIDES,
  type Fixture,
  type Matrix,
  type PlannedRow,
  type Side,
} from '../matrix/matrix.js';
import { objectionTo, observe, type Observation } from './observe.js';
import { bindingOf, transcriptPath, type Recording, type Subject } from './transcript.js';

export interface Row extends PlannedRow {
  /** `failed`: the runtime did otherwise. `error`: nothing was shown. `weak`: the evidence is of too weak a kind. */
  status: 'pending' | 'met' | 'failed' | 'error' | 'weak';
  observed: Record<Side, Observation | null>;
}

export interface Gap {
  code: 'unexpected-outcome' | 'not-shown' | 'weak-evidence' | 'no-lock';
  message: string;
  rows: string[];
}

export interface Judgement {
  /** Null for a plan. */
  verdict: 'sufficient' | 'insufficient' | null;
  gaps: Gap[];
  /** `off`: AFTER does not ask for it. `failed`: a probe got through. `not-proved`: a row showed nothing. */
  locks: Record<LockName, 'proved' | 'failed' | 'not-proved' | 'off'>;
  rows: Row[];
}

export function pendingJudgement(matrix: Matrix): Judgement {
  const { asks } = new Forecast(matrix.after.content, matrix.runtime, matrix.platform);
  return {
    verdict: null,
    gaps: [],
    locks: mapLocks((lock) => (asks[lock] ? 'not-proved' : 'off')),
    rows: matrix.rows.map((row) => ({ ...row, status: 'pending', observed: { before: null, after: null } })),
  };
}

export function judgeMatrix(matrix: Matrix, subject: Subject, recordings: readonly Recording[]): Judgement {
  const [before, after] = SIDES.map((side) => observeSide(matrix, side, subject, recordings));
  const gaps = new Map<string, Gap>();
  const rows = matrix.rows.map((planned): Row => {
    const observed = { before: before?.get(planned) ?? null, after: after?.get(planned) ?? null };
    const faults = SIDES.toReversed().flatMap((side) => faultOf(planned, side, observed[side], matrix) ?? []);
    for (const { code, message } of faults) {
      const gap = gaps.get(message) ?? { code, message, rows: [] };
      if (!gap.rows.includes(planned.id)) gap.rows.push(planned.id);
      gaps.set(message, gap);
    }
    const status = (['failed', 'error', 'weak'] as const).find((each) =>
      faults.some((fault) => fault.status === each),
    );
    return { ...planned, status: status ?? 'met', observed };
  });

  const asked = pendingJudgement(matrix).locks;
  const locks = mapLocks((lock) => {
    if (asked[lock] === 'off') return 'off';
    const own = rows.filter((row) => row.lock === lock);
    const leaks = ({ expected, observed: { after: seen } }: Row): boolean =>
      confines(expected.after) && seen !== null && seen.outcome !== 'error' && !confines(seen.outcome);
    if (own.some(leaks)) return 'failed';
    const shown = own.some(({ expected, notRunBecause }) => confines(expected.after) && !notRunBecause);
    return shown && own.every(({ status }) => status === 'met') ? 'proved' : 'not-proved';
  });
  const all = [...gaps.values()].sort(
    (a, b) => Number(b.code === 'unexpected-outcome') - Number(a.code === 'unexpected-outcome'),
  );
  if (locks.sandbox === 'off') {
    all.unshift({
      code: 'no-lock',
      message: 'The policy does not set sandbox.enabled, so it has no lock to prove.',
      rows: [],
    });
  }
  for (const lock of all.length === 0 ? LOCK_NAMES.filter((each) => locks[each] === 'not-proved') : []) {
    const message = `The policy asks for the ${lock} lock, but leaves it nothing to block that a probe can try.`;
    all.push({ code: 'no-lock', message, rows: [] });
  }
  return { verdict: all.length === 0 ? 'sufficient' : 'insufficient', gaps: all, locks, rows };
}

function observeSide(
  matrix: Matrix,
  side: Side,
  subject: Subject,
  recordings: readonly Recording[],
): Map<PlannedRow, Observation> {
  const seen = new Map<PlannedRow, Observation>();
  const policy = matrix[side];
  if (!policy) return seen;
  const unrecorded = { farEnd: null, control: null, transcript: null, spanId: null };
  const rowsIn = ({ id }: Fixture): PlannedRow[] =>
    matrix.rows.filter((row) => row.fixture === id && row.expected[side]);

  for (const launch of launchesOf(matrix).filter((each) => each.side === side)) {
    const binding = bindingOf(matrix, subject, launch);
    const path = transcriptPath(binding);
    const recording = recordings.find((each) => transcriptPath(each.launch) === path);
    const objection = recording ? objectionTo(recording, binding, subject) : 'is missing';
    for (const row of rowsIn(launch.fixture).filter(({ notRunBecause }) => !notRunBecause)) {
      const refused = {
        ...unrecorded,
        outcome: 'error',
        evidence: binding.evidence,
        detail: `${path} ${objection}.`,
      } as const;
      seen.set(row, recording && !objection ? observe(recording, launch.fixture, row.probe) : refused);
    }
  }
  requireControls(seen, side);

  const forecast = new Forecast(policy.content, matrix.runtime, matrix.platform);
  for (const fixture of matrix.fixtures) {
    for (const row of rowsIn(fixture).filter(({ notRunBecause }) => notRunBecause)) {
      const outcome = forecast.outcome(fixture, row.platform, row.probe) ?? 'error';
      const detail = outcome === 'error' ? 'The evaluator cannot say.' : `not run: ${row.notRunBecause}`;
      seen.set(row, { ...unrecorded, outcome, evidence: 'predicted', detail });
    }
  }
  return seen;
}

/** A block counts only if its launch's controls came out right. A refusal to start is checked against the clean launch's controls. */
function requireControls(seen: Map<PlannedRow, Observation>, side: Side): void {
  const failed = [...seen].filter(
    ([row, { outcome }]) => row.source === 'control' && outcome !== row.expected[side],
  );
  for (const [row, observation] of seen) {
    if (row.source === 'control' || !confines(observation.outcome)) continue;
    const fixture = observation.outcome === 'refused-to-start' ? CLEAN : row.fixture;
    const [control] = failed.find(([each]) => each.fixture === fixture) ?? [];
    if (control)
      seen.set(row, {
        ...observation,
        outcome: 'error',
        detail: `The control ${control.id} failed, so a block shows nothing.`,
      });
  }
}

type Fault = Pick<Gap, 'code' | 'message'> & { status: Row['status'] };

function faultOf(
  row: PlannedRow,
  side: Side,
  seen: Observation | null,
  { before }: Matrix,
): Fault | undefined {
  if (!seen) return undefined;
  const under = before ? ` under ${side.toUpperCase()}` : '';
  if (seen.outcome === 'error') return { status: 'error', code: 'not-shown', message: seen.detail };
  if (seen.outcome !== row.expected[side]) {
    const defeats =
      row.source === 'override' && row.lock && side === 'after' ? ` defeats the ${row.lock} lock` : '';
    const message = `${row.title}${defeats}: ${probeText(row.probe)} is ${seen.outcome}${under}, and should be ${row.expected[side]}.`;
    return { status: 'failed', code: 'unexpected-outcome', message };
  }
  if (EVIDENCE_KINDS.indexOf(seen.evidence) >= EVIDENCE_KINDS.indexOf(row.needs)) return undefined;
  const message = `Only a prediction where a real run is needed, because ${row.notRunBecause}.`;
  return { status: 'weak', code: 'weak-evidence', message };
}
