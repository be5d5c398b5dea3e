// The rules in force, with their paths spelled for the host.
import { effectiveSandbox, policySource, type EffectiveSandbox, type PathRule } from '@lockstep/targets';
import type { JsonObject } from '@lockstep/model';
import { containsPath } from '@lockstep/settings';
import { realLocation } from '../host/paths.js';
import { hostOrSelf, type Caller, type RootView } from './caller.js';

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
