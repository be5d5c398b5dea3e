// Second mounts and links by which Codex's commands read what the policy denies.
import type { JsonObject } from '@lockstep/model';
import { anchorPath, containsPath, coversPath, matchPath, type PathPattern } from '@lockstep/settings';
import { withAliasDenies, withoutPatterns, WSLG_VIEW, type AliasDeny } from '../aliases/denies.js';
import { existingPaths, type DiskView } from '../aliases/other-paths.js';
import { describeOtherPath, removalOf } from '../aliases/wording.js';
import { codexRules } from './requirements.js';

/** The settings from which a device renders Codex's file. */
export function codexSettings(settings: JsonObject, aliases: readonly AliasDeny[]): JsonObject {
  return withAliasDenies(settings, withoutPatterns(aliases));
}

/**
 * Why `readPaths` is broken for this account, with the fix.
 *
 * @param policy The policy's own settings.
 * @param installed Those from `codexSettings`.
 */
export function codexOtherPath(
  policy: JsonObject,
  installed: JsonObject,
  view: DiskView,
): string | undefined {
  const { disk, home } = view;
  const placesOf = (settings: JsonObject): PathPattern[] =>
    codexRules(settings).denyRead.map((text) => {
      const { path, glob } = anchorPath(text, { home, base: home });
      return { path: glob ? path : disk.look(path).path, glob };
    });
  const denies = placesOf(policy);
  const others = existingPaths(denies, view, (path) => denies.some((deny) => matchPath(deny, path) !== null));
  const closed = others.length > 0 ? placesOf(installed) : [];
  // Codex hides WSLg's view by itself.
  const open = others.find(
    (other) => !containsPath(WSLG_VIEW, other.path) && !closed.some((deny) => coversPath(deny, other)),
  );
  return open && `${describeOtherPath(open)} ${removalOf(open)}.`;
}
