// Rows for what the policies say: their tests, their rules, and the rest of their diff.
import { BUILT_IN, isExtensionProbe, type DomainRule, type PathRule } from '@lockstep/targets';
import { diffPolicies, probeOf, testName, type PolicyTest } from '@lockstep/policy';
import type { LockName } from '@lockstep/model';
import { pathOf } from '../machine/plan.js';
import type { Draft, Wanted } from './draft.js';
import type { Forecast } from './forecast.js';
import { confines, type RowProbe } from './matrix.js';
import { Disk, hostIn, pathIn, spelled } from './probe-targets.js';

/** The most rows for each group of like tests, changed rules and other rules. */
export const LIMITS = {
  full: { tests: 24, changed: 24, kept: 16 },
  brief: { tests: 4, changed: 4, kept: 3 },
};

const LISTS = {
  allowedDomains: { kind: 'connect', says: 'allowed host', lock: 'domains' },
  deniedDomains: { kind: 'connect', says: 'denied host', lock: 'domains' },
  denyRead: { kind: 'read', says: 'read deny', lock: 'readPaths' },
  allowRead: { kind: 'read', says: 'read grant', lock: 'readPaths' },
  allowWrite: { kind: 'write', says: 'write grant', lock: 'sandbox' },
  denyWrite: { kind: 'write', says: 'write deny', lock: 'sandbox' },
} as const satisfies Record<string, { kind: RowProbe['kind']; says: string; lock: LockName }>;
type List = keyof typeof LISTS;
type Rule = DomainRule | PathRule;
type ProbedTest = { test: PolicyTest; probe: RowProbe };

export function addPolicyRows(draft: Draft): void {
  const tests = draft.tests.flatMap((test): ProbedTest[] => {
    const probe = probeOf(test);
    return isExtensionProbe(probe) ? [] : [{ test, probe }];
  });
  const probes = tests.map(({ probe }) => probe);
  const sockets = probes.flatMap(({ kind, target }) =>
    kind === 'connect' && target.startsWith('unix:') ? [target.slice(5)] : [],
  );
  const rules = [draft.before, draft.after].flatMap((side) =>
    (Object.keys(LISTS) as List[]).flatMap((list) => rulesOf(side, list)),
  );
  const disk = new Disk(
    rules.flatMap((rule) => ('path' in rule ? [pathIn(rule)] : [])),
    [
      ...sockets,
      ...probes.flatMap(({ kind, target }) => (kind === 'read' || kind === 'write' ? [target] : [])),
    ],
  );
  addTests(draft, tests, disk);
  for (const list of Object.keys(LISTS) as List[]) addRules(draft, list, disk, new Set(sockets.map(pathOf)));
  addOtherChanges(
    draft,
    new Set(rules.map(({ origin }) => JSON.stringify([origin.key, origin.value]))),
    disk,
  );
}

const rulesOf = (side: Forecast | null, list: List): Rule[] => side?.rules[list] ?? [];

function group<T>(groups: Map<string, T[]>, key: string, member: T): void {
  if (!groups.get(key)?.push(member)) groups.set(key, [member]);
}

function addTests(draft: Draft, tests: readonly ProbedTest[], disk: Disk): void {
  const groups = new Map<string, Wanted[]>();
  for (const { test, probe: written } of tests) {
    const probe = disk.placed(written);
    const platform =
      test.platforms?.some((each) => each === draft.platform) === false ? test.platforms[0] : undefined;
    // Tests speak of Claude Code. `run` is stricter in places: it excludes no command, for one.
    const binds = draft.input.runtime === 'claude-code' || confines(test.expect);
    group(groups, `${probe.kind} tests that expect ${test.expect}`, {
      source: 'test',
      title: `Test: ${testName(test)}`,
      probe,
      platform,
      promise: binds ? test.expect : undefined,
    });
  }
  for (const [alike, all] of groups) draft.addSample(all, LIMITS[draft.input.extent].tests, alike);
}

function addRules(draft: Draft, list: List, disk: Disk, sockets: ReadonlySet<string>): void {
  const { kind, says, lock } = LISTS[list];
  const named = (side: Forecast | null): Map<string, Rule> =>
    new Map(
      rulesOf(side, list)
        .filter(({ origin }) => origin.file !== BUILT_IN)
        .map((rule) => ['path' in rule ? spelled(rule.path) : rule.domain, rule]),
    );
  const [before, after] = [named(draft.before), named(draft.after)];
  const groups = new Map<string, Wanted[]>();
  for (const [name, rule] of [...new Map([...before, ...after])].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const fate = !after.has(name) ? 'Removed' : draft.before && !before.has(name) ? 'New' : 'The';
    const wild = 'path' in rule ? rule.glob : rule.pattern.reach !== 'exact';
    const target = 'path' in rule ? disk.fileUnder(pathIn(rule)) : hostIn(rule.pattern);
    const isSocket = 'path' in rule && sockets.has(rule.path);
    const which = { The: '', New: 'new ', Removed: 'removed ' }[fate];
    group(groups, `${which}${says} entries ${wild ? 'with' : 'without'} a wildcard`, {
      source: 'rule',
      title: `${fate} ${says} ${name}`,
      lock,
      probe: isSocket ? { kind: 'connect', target: `unix:${name}` } : { kind, target },
    });
  }
  const { changed, kept } = LIMITS[draft.input.extent];
  for (const [alike, all] of groups) draft.addSample(all, alike.startsWith(says) ? kept : changed, alike);
}

/** A change that no rule's row shows gets the diff's own example as a row, or is named as not tried. */
function addOtherChanges(draft: Draft, entries: ReadonlySet<string>, disk: Disk): void {
  const { before, after, platform, extent } = draft.input;
  if (!before) return;
  const wanted: Wanted[] = [];
  const untried = new Set<string>();
  for (const { key, entry, example, direction } of diffPolicies(before.content, after.content).changes) {
    if (direction === 'same' || draft.exercised.has(key) || entries.has(JSON.stringify([key, entry])))
      continue;
    if (!example || example.userSettings || example.sandboxMissing) untried.add(key);
    else {
      const here = example.platform === platform || (example.platform === 'linux' && platform === 'wsl');
      const title = `Change to ${key}${typeof entry === 'string' ? `: ${entry}` : ''}`;
      wanted.push({
        source: 'rule',
        title,
        probe: disk.placed(example),
        platform: here ? undefined : example.platform,
      });
    }
  }
  draft.addSample(wanted, LIMITS[extent].changed, 'changes to other settings');
  if (untried.size > 0) draft.notRun.push(`No probe shows the changes to ${[...untried].sort().join(', ')}.`);
}
