// What `run` denies beyond its rules: the other paths to what they deny. It looks at each start, in its own namespace.
import { containsPath } from '@lockstep/settings';
import { linkedPaths, mountedPaths, secondRoots, type DiskView } from '../aliases/other-paths.js';
import type { ExplainInput } from '../claude-code/explain/start.js';
import { readAccess } from '../claude-code/rules/access.js';
import { effectiveSandbox, type EffectiveSandbox } from '../claude-code/rules/effective-sandbox.js';
import { indexPaths, type PathRule } from '../claude-code/rules/path-rules.js';

export type PathRules = Pick<EffectiveSandbox, 'denyRead' | 'allowRead' | 'allowWrite' | 'denyWrite'>;

export interface OtherDenies extends Pick<PathRules, 'denyRead' | 'denyWrite'> {
  /** The links whose targets stay readable, because they are part of the work. */
  spared: { link: string; target: string }[];
}

/** @param tree The real path of the working tree that the command starts in, or else of its folder. */
export function otherDenies(rules: PathRules, view: DiskView, tree: string): OtherDenies {
  const { disk, home } = view;
  const real = (rule: PathRule): PathRule =>
    rule.glob ? rule : { ...rule, path: disk.look(rule.path).path };
  const denies = distinct(rules.denyRead);
  const matches = indexPaths([...denies, ...rules.allowRead, ...rules.allowWrite].map(real));
  const isDenied = (path: string): boolean => !readAccess(matches(path)).open;
  const inHomesTree = containsPath(tree, home);

  // Git fails on a hidden file, and records a hidden folder as deleted. Only a file that its owner keeps private is
  // worth that.
  const isWork = (path: string): boolean => {
    if (containsPath(path, tree)) return true;
    if (inHomesTree || !containsPath(tree, path)) return false;
    const { kind, stats } = disk.look(path);
    return kind !== 'file' || ((stats?.mode ?? 0) & 0o044) !== 0;
  };
  const linked = linkedPaths(
    denies,
    view,
    (path) => isDenied(path) && (inHomesTree || !containsPath(tree, path)),
  );
  const spared = linked.filter(({ path, mount }) => !mount && isWork(path));
  const closed = linked.filter(
    ({ path, link }) => !spared.some((each) => each.link === link) && !isWork(path),
  );

  const [first] = denies;
  const roots = first ? secondRoots(view).filter((path) => !containsPath(path, tree)) : [];
  const others = [...mountedPaths(denies, view, isDenied), ...closed].filter(
    ({ path, glob }) => !roots.some((root) => containsPath(root, path)) && (glob || !isDenied(path)),
  );
  const writable = [tree, ...rules.allowWrite.map((rule) => real(rule).path)];
  return {
    denyRead: [
      ...roots.flatMap((path): PathRule[] =>
        first ? [{ ...first, path, glob: false, hold: 'sealed' }] : [],
      ),
      ...others.map(({ deny, path, glob }) => ({ ...deny, path, glob })),
    ],
    denyWrite: mountedPaths(distinct(rules.denyWrite), view)
      .filter(({ path }) => writable.some((each) => containsPath(each, path) || containsPath(path, each)))
      .map(({ deny, path, glob }) => ({ ...deny, path, glob })),
    spared: spared.map(({ link, path }) => ({ link, target: path })),
  };
}

/** The same, for `explain` to answer as `run` would. */
export function withOtherDenies(input: ExplainInput, view: DiskView, tree: string): ExplainInput {
  const { denyRead, denyWrite } = otherDenies(effectiveSandbox(input), view, tree);
  return { ...input, view, alsoDenied: [...denyRead, ...denyWrite] };
}

/** Hardening denies each path in three forms. The one that nothing reopens stands for them all. */
function distinct(rules: readonly PathRule[]): PathRule[] {
  const byPath = new Map<string, PathRule>();
  for (const rule of rules) if (!byPath.has(rule.path) || rule.hold === 'sealed') byPath.set(rule.path, rule);
  return [...byPath.values()];
}
