import {
  bindsTarget,
  DEFAULT_TARGET,
  jsonIdentity,
  OPTIONAL_TARGETS,
  optionalTargetsOf,
  quoted,
  TARGET_TITLES,
  type JsonObject,
  type PolicyContent,
  type PolicyDiff,
} from '@lockstep/model';
import { TARGETS, wideningFirst, type Change, type DiffOptions } from '@lockstep/targets';
import { gitLoginChanges } from '../git-logins.js';
import { isUndoneByLearning, learnChanges } from '../learn.js';
import { policyTestSchema, testName } from '../policy-test.js';
import { termChanges } from './terms.js';

/**
 * Compares two policies by what their hardened settings mean; null is no policy. Names are not compared.
 *
 * `same` and `tightens` hold on every platform and whatever users add to their own settings. Limits that users
 * put on themselves are not counted, since they can lift those at will. Paths are compared as written.
 */
export function diffPolicies(
  before: PolicyContent | null,
  after: PolicyContent | null,
  options: DiffOptions = {},
): PolicyDiff {
  // A deleted policy stays installed until another one reaches the device.
  const found = [
    ...headerChanges(before, after),
    ...(after ? [...learnChanges(before, after), ...settingChanges(before, after, options)] : []),
  ];
  const changes = wideningFirst(found).map(
    ({ runsCode = false, byHardening = false, example = null, ...change }) => ({
      ...change,
      runsCode,
      byHardening,
      example: example && isUndoneByLearning(example, { before, after }) ? null : example,
    }),
  );
  const [widens, tightens] = ['widens', 'tightens'].map((way) =>
    changes.some(({ direction }) => direction === way),
  );
  return { verdict: widens ? (tightens ? 'mixed' : 'widens') : tightens ? 'tightens' : 'same', changes };
}

function settingChanges(before: PolicyContent | null, after: PolicyContent, options: DiffOptions): Change[] {
  const ofDefault = TARGETS[DEFAULT_TARGET].diff(before, after, options);
  // Where the settings widen anyway, another target's share of that would only repeat it.
  if (!before || ofDefault.some(({ direction }) => direction === 'widens')) return ofDefault;
  const inBoth = optionalTargetsOf(after).filter((name) => bindsTarget(before, name));
  return [...ofDefault, ...inBoth.flatMap((name) => TARGETS[name].diff(before, after, options))];
}

function* targetChanges(before: PolicyContent, after: PolicyContent): Generator<Change> {
  for (const name of OPTIONAL_TARGETS) {
    if (bindsTarget(before, name) === bindsTarget(after, name)) continue;
    const [direction, message] = bindsTarget(after, name)
      ? (['tightens', `The policy now binds ${TARGET_TITLES[name]} too.`] as const)
      : (['widens', `The policy no longer binds ${TARGET_TITLES[name]}: devices remove its file.`] as const);
    yield { key: 'targets', direction, entry: name, message };
  }
}

function* headerChanges(before: PolicyContent | null, after: PolicyContent | null): Generator<Change> {
  if (!before || !after) {
    const message = after
      ? 'The policy is new, and may take devices from a stricter one.'
      : 'The policy is removed, and its devices may fall to a looser one.';
    if (before ?? after) yield { key: 'policy', direction: 'widens', message };
    return;
  }
  for (const key of ['match', 'priority', 'hardening', 'extends'] as const) {
    const [old, next] = [jsonIdentity(before[key]), jsonIdentity(after[key])];
    if (old === next) continue;
    const moves = key === 'match' || key === 'priority';
    const effect = moves
      ? 'Devices may move to or from a looser policy.'
      : 'What follows from it is listed by itself.';
    yield { key, direction: moves ? 'widens' : 'same', message: `From ${old} to ${next}. ${effect}` };
  }
  yield* targetChanges(before, after);
  yield* gitLoginChanges(before.gitLogins, after.gitLogins);
  yield* termChanges(before.terms, after.terms);
  for (const test of testsMissingFrom(after, before)) {
    const binding = test.expect !== 'allowed' && test.expect !== 'unsandboxed';
    const message = `Drops the test ${titleOf(test)}${binding ? ', which kept later changes from opening that' : ''}.`;
    yield { key: 'tests', direction: binding ? 'widens' : 'same', message, entry: test };
  }
  for (const test of testsMissingFrom(before, after))
    yield { key: 'tests', direction: 'same', message: `Adds the test ${titleOf(test)}.`, entry: test };
}

function testsMissingFrom(other: PolicyContent, { tests }: PolicyContent): JsonObject[] {
  const claim = (test: JsonObject): string => jsonIdentity({ ...test, name: null });
  const kept = new Set(other.tests.map(claim));
  return tests.filter((test) => !kept.has(claim(test)));
}

function titleOf(test: JsonObject): string {
  const { data } = policyTestSchema.safeParse(test);
  return quoted(data ? testName(data) : jsonIdentity(test));
}
