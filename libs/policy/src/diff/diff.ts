import {
  jsonIdentity,
  quoted,
  type JsonObject,
  type PolicyChange,
  type PolicyContent,
  type PolicyDiff,
} from '@lockstep/model';
import { claudeCodeSettings, isOn, SANDBOX, settingAt } from '@lockstep/settings';
import {
  codexOpenings,
  exampleFinder,
  extensionChanges,
  listChanges,
  targetChanges,
  valueChanges,
  type Change,
} from '@lockstep/targets';
import { policyTestSchema, testName } from '../policy-test.js';
import { termChanges } from './terms.js';

const ORDER = ['widens', 'tightens', 'same'];

/** These only make holes in the sandbox, so they open nothing that was shut while it was off. */
const HOLES =
  /^sandbox\.(excludedCommands|enabledPlatforms|network\.allowedDomains|filesystem\.allow(Read|Write)?)$/;

/**
 * Compares two policies by what their hardened settings mean; null is no policy. Names are not compared.
 *
 * `same` and `tightens` hold on every platform and whatever users add to their own settings. Limits that users
 * put on themselves are not counted, since they can lift those at will. Paths are compared as written.
 */
export function diffPolicies(before: PolicyContent | null, after: PolicyContent | null): PolicyDiff {
  const [old = {}, next = {}] = [before, after].map((content) =>
    content ? claudeCodeSettings(content) : {},
  );
  const switchedOn = before !== null && !isOn(old, SANDBOX) && isOn(next, SANDBOX);
  // A deleted policy stays installed until another one reaches the device.
  const ofSettings =
    after === null
      ? []
      : [
          ...valueChanges(old, next),
          ...listChanges(old, next),
          ...extensionChanges(before?.extensions, after.extensions),
        ];
  // Where the settings widen anyway, Codex's share of it would only repeat them.
  const ofCodex =
    before && after && !ofSettings.some(({ direction }) => direction === 'widens')
      ? codexOpenings(before, after)
      : [];
  const found = [...headerChanges(before, after), ...ofSettings, ...ofCodex, ...vacated(old, next, after)]
    .filter(({ key, direction }) => !(switchedOn && direction === 'widens' && HOLES.test(key)))
    .sort((a, b) => ORDER.indexOf(a.direction) - ORDER.indexOf(b.direction));

  const added = new Set(
    [before, after]
      .flatMap((content) => content?.additions ?? [])
      .map(({ op, path, value }) => `${path.join('.')} ${jsonIdentity(op === 'set' ? null : value)}`),
  );
  const exampleOf = exampleFinder(old, next);
  const changes = found.map((change): PolicyChange => {
    const { probes: _probes, runsCode = false, ...shown } = change;
    const authored = change.entry === undefined && [before, after].some((side) => writes(side, change.key));
    const byHardening = !authored && added.has(`${change.key} ${jsonIdentity(change.entry)}`);
    return { ...shown, runsCode, byHardening, example: exampleOf(change) };
  });
  const [widens, tightens] = ORDER.map((way) => changes.some(({ direction }) => direction === way));
  return { verdict: widens ? (tightens ? 'mixed' : 'widens') : tightens ? 'tightens' : 'same', changes };
}

function writes(content: PolicyContent | null, key: string): boolean {
  return content !== null && settingAt(content.settings, key) !== undefined;
}

/** The client lets users set `sandbox.limits`, and obeys lower managed sources, only while no file holds policy. */
function vacated(old: JsonObject, next: JsonObject, after: PolicyContent | null): Change[] {
  const holds = (settings: JsonObject): boolean => Object.values(settings).some((value) => value !== null);
  if (after === null || !holds(old) || holds(next)) return [];
  return [
    { key: 'settings', direction: 'widens', message: 'No setting is left, so devices count as unmanaged.' },
  ];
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
