// The rules in force, with their paths spelled for the host.
import { effectiveSandbox, policySource, type EffectiveSandbox, type PathRule } from '@lockstep/effective';
import { containsPath, type JsonObject } from '@lockstep/settings';
import { currentPlatform } from '../machine/platform.js';
import type { Root } from '../machine/root.js';
import { hostOrSelf, type Caller } from './caller.js';

/** Links are not followed here: which of them to trust is for `reach.ts` to say. */
export function rulesFor(policy: JsonObject, { home, project, sources }: Caller): EffectiveSandbox {
  return effectiveSandbox({
    runtime: 'srt',
    platform: currentPlatform(),
    home,
    project,
    sources: [policySource(policy, 'the policy'), ...sources],
  });
}

/** Under `--root` an absolute path names a place there and on the host. A deny of `~/x` covers `caller.homes`. */
export function onHost(rules: readonly PathRule[], root: Root, { home, homes }: Caller): PathRule[] {
  return rules.flatMap((rule) => {
    const denies = rule.list.startsWith('deny');
    const inside = root.inside(rule.path) ?? rule.path;
    const paths =
      denies && containsPath(home, rule.path)
        ? homes.map((each) => each + rule.path.slice(home.length))
        : [rule.path, root.place(inside)];
    if (denies && !rule.glob) paths.push(hostOrSelf(root, inside));
    return [...new Set(paths)].map((path) => ({ ...rule, path }));
  });
}
