// What the evaluator gives, and how several such results become one. The daemon needs only this, and not the rules.
import {
  EXTENSION_STATES,
  worstLocks,
  type Extension,
  type Finding,
  type Locks,
  type Survey,
} from '@lockstep/model';
import type { AliasDeny } from '../../aliases/denies.js';
import type { OpenRoute, Outside } from '../extensions/routes.js';
import type { Control } from './controls.js';

/** Findings of one kind in one file beyond this many become a count. */
const MOST_ALIKE = 50;

const OF_A_SESSION =
  "It came from a session's command line, and counts while that session runs and for an hour after its start.";

/** Plain data that is safe to report: it holds no environment value, and no extension's arguments. */
export interface Evaluation {
  locks: Locks;
  /** Those that break a lock come first. */
  findings: Finding[];
  /** Why a held lock is only `observed`. */
  routes: OpenRoute[];
  outside: Outside[];
  /** Worst first. */
  extensions: Extension[];
  controls: Control[];
  shadowedBy: Survey['shadowedBy'];
  /** The paths of the clients that the version bounds keep from starting. */
  stoppedClients: string[];
  /** For one user: the second paths to denied files, which the agent denies as well. They are not reported. */
  aliases?: AliasDeny[];
}

/** The locks as they hold for every user, and everyone's findings. `base` is the evaluation for no user. */
export function joinEvaluations(base: Evaluation, users: readonly Evaluation[]): Evaluation {
  const all = [base, ...users];
  const shadows = all.flatMap(({ shadowedBy }) => shadowedBy);
  return {
    ...base,
    locks: worstLocks(
      base.locks,
      users.map(({ locks }) => locks),
    ),
    findings: tidy(all.flatMap(({ findings }) => findings)),
    extensions: all.flatMap(({ extensions }) => extensions),
    shadowedBy: [...new Map(shadows.map((shadow) => [shadow.file, shadow])).values()],
    stoppedClients: [...new Set(all.flatMap(({ stoppedClients }) => stoppedClients))],
  };
}

/** One user's evaluation, with those of their sessions that had other settings. No lock can come out better for them. */
export function withSessions(usual: Evaluation, sessions: readonly Evaluation[]): Evaluation {
  if (sessions.length === 0) return usual;
  const joined = joinEvaluations(usual, sessions);
  const extensions = new Map(joined.extensions.map((each) => [JSON.stringify(each), each]));
  const rank = ({ state }: Extension): number => EXTENSION_STATES.indexOf(state);
  const findings = joined.findings.map((each) =>
    each.scope === 'flag' ? { ...each, remedy: `${each.remedy} ${OF_A_SESSION}` } : each,
  );
  return { ...joined, findings, extensions: [...extensions.values()].sort((a, b) => rank(a) - rank(b)) };
}

/** Drops repeats, turns a flood from one file into a count, and puts what breaks a lock first. */
export function tidy(findings: readonly Finding[]): Finding[] {
  const rank = ({ effect, lock }: Finding): number =>
    effect === 'widens' ? Number(lock === null) : effect === 'blocked' ? 2 : 3;
  const seen = new Set<string>();
  const alike = new Map<string, Finding[]>();
  for (const finding of findings.toSorted((a, b) => rank(a) - rank(b))) {
    const { user, file, key, value, effect, lock, message } = finding;
    const identity = JSON.stringify([user, file, key, value ?? (key === '' ? message : null)]);
    if (seen.has(identity)) continue;
    seen.add(identity);
    const kind = JSON.stringify([user, file, key.replace(/(?<=^env\.BASH_FUNC_)[^]*/, ''), effect, lock]);
    const group = alike.get(kind) ?? [];
    group.push(finding);
    alike.set(kind, group);
  }
  return [...alike.values()].flatMap((group) => {
    const [next, ...rest] = group.slice(MOST_ALIKE);
    if (!next || rest.length === 0) return group;
    const { value: _value, ...more } = next;
    return [
      ...group.slice(0, MOST_ALIKE),
      { ...more, message: `${rest.length + 1} more entries like these.` },
    ];
  });
}
