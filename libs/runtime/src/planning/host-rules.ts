// The rules in force, with their paths spelled for the host.
import {
  effectiveSandbox,
  otherDenies,
  policySource,
  type EffectiveSandbox,
  type OtherDenies,
  type PathRules,
  type PathRule,
} from '@lockstep/targets';
import type { JsonObject } from '@lockstep/model';
import { containsPath } from '@lockstep/settings';
import { realLocation } from '../host/paths.js';
import { hostOrSelf, type Caller, type RootView } from './caller.js';
import { ownDisk, readMounts } from './host-disk.js';

/** Links are not followed here: `ReadDenies` decides which of them to trust. */
export function rulesFor(policy: JsonObject, { platform, home, project, sources }: Caller): EffectiveSandbox {
  return effectiveSandbox({
    runtime: 'srt',
    platform,
    home,
    project,
    sources: [policySource(policy, 'the policy'), ...sources],
  });
}

/** Under `--root` an absolute path names a place there and on the host. A deny of `~/x` covers `caller.homes`. */
export function onHost(rules: readonly PathRule[], root: RootView, { home, homes }: Caller): PathRule[] {
  return rules.flatMap((rule) => {
    const denies = rule.list.startsWith('deny');
    const inside = root.inside(rule.path) ?? rule.path;
    const paths =
      denies && containsPath(home, rule.path)
        ? homes.map((each) => each + rule.path.slice(home.length))
        : [rule.path, root.place(inside)];
    // A link there may spell its target as it looks from inside.
    const target = denies && !rule.glob && root.folder !== null ? hostOrSelf(root, inside) : null;
    if (target !== null && target !== realLocation(root.place(inside))) paths.push(target);
    return [...new Set(paths)].map((path) => ({ ...rule, path }));
  });
}

/** `otherDenies` for rules that are spelled for the host. Under `--root`, only what lies in it is searched. */
export function otherDeniesOnHost(rules: PathRules, root: RootView, home: string, tree: string): OtherDenies {
  const inside = (some: PathRule[]): PathRule[] =>
    some.flatMap((rule) => {
      const path = root.inside(rule.path);
      return path === null ? [] : [{ ...rule, path }];
    });
  const placed = (some: PathRule[]): PathRule[] =>
    some.map((rule) => ({ ...rule, path: root.place(rule.path) }));
  const { denyRead, denyWrite, spared } = otherDenies(
    {
      denyRead: inside(rules.denyRead),
      allowRead: inside(rules.allowRead),
      allowWrite: inside(rules.allowWrite),
      denyWrite: inside(rules.denyWrite),
    },
    { mounts: readMounts(root), disk: ownDisk(root), home: root.inside(home) ?? home },
    root.inside(tree) ?? '/nonexistent/project',
  );
  return { denyRead: placed(denyRead), denyWrite: placed(denyWrite), spared };
}
