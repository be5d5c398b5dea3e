// Which read denies hold on this disk, and which grants would undo them. The evaluator judges paths as they are
// written, but a user also chooses where links lead and where a command starts. Neither may reopen a denied path.
import { posix } from 'node:path';
import { indexPaths, readAccess, type PathRule } from '@lockstep/targets';
import { containsPath, fixedPart, matchPath } from '@lockstep/settings';
import { realLocation } from '../host/paths.js';

const isManaged = ({ origin }: PathRule): boolean => origin.scope === 'managed';

function followed(rule: PathRule): PathRule {
  const fixed = fixedPart(rule);
  return { ...rule, path: posix.join(realLocation(fixed), rule.path.slice(fixed.length)) };
}

export class ReadDenies {
  readonly #denies: { written: PathRule; real: PathRule }[];

  constructor(
    denyRead: readonly PathRule[],
    private readonly homes: readonly string[],
  ) {
    this.#denies = denyRead.map((written) => ({ written, real: followed(written) }));
  }

  /**
   * The deny that keeps `folder` from being worked in, if any. A deny of a whole home spares a project in it, and a
   * hidden folder there counts as one only if it is a repository.
   *
   * @param grants The policy's, as they apply to a project in `folder`.
   * @param fixedGrants Those of them that do not move with the project.
   */
  blocking(
    folder: string,
    isRepository: boolean,
    grants: PathRule[],
    fixedGrants: PathRule[],
  ): PathRule | undefined {
    const isProject = this.homes.some(
      (home) =>
        containsPath(home, folder) && home !== folder && (isRepository || folder[home.length + 1] !== '.'),
    );
    const nearHome = this.homes.some((home) => containsPath(home, folder) || containsPath(folder, home));
    const holdsHome = ({ path, glob, hold }: PathRule): boolean =>
      !glob && (hold === 'plain' || hold === 'firm') && this.homes.some((home) => containsPath(path, home));
    const denies = this.#denies.map(({ real }) => real);
    const closedBy = (some: PathRule[], opening: PathRule[]): PathRule | undefined => {
      const trusted = opening.filter((grant) => this.#isDirect(grant)).map(followed);
      const { open, deny } = readAccess(indexPaths([...some, ...trusted])(folder));
      return open ? undefined : deny;
    };
    return (
      closedBy(
        denies.filter((deny) => !holdsHome(deny)),
        fixedGrants,
      ) ?? (isProject ? undefined : closedBy(denies.filter(holdsHome), nearHome ? fixedGrants : grants))
    );
  }

  /** The grants that would open a denied path without the right to do so. `opened` are the project's own folders. */
  reopening(grants: readonly PathRule[], opened: readonly PathRule[], locked: boolean): PathRule[] {
    const entitled = (grant: PathRule): boolean =>
      (isManaged(grant) || (!locked && grant.origin.scope === 'user')) && this.#isDirect(grant);
    const inForce = [...grants.filter(entitled).map(followed), ...opened];
    const matches = indexPaths([...this.#denies.map(({ real }) => real), ...inForce]);
    return grants.filter(
      (grant) => !entitled(grant) && !readAccess(matches(fixedPart(followed(grant)))).open,
    );
  }

  /** False if a link takes the grant into a denied path, or to another place within one, than its author wrote. */
  #isDirect(grant: PathRule): boolean {
    const [path, target] = [fixedPart(grant), fixedPart(followed(grant))];
    if (path === target) return true;
    return this.#denies.every(({ written, real }) => {
      if (matchPath(real, target) === null) return true;
      return (
        matchPath(written, path) !== null &&
        posix.relative(written.path, path) === posix.relative(real.path, target)
      );
    });
  }
}
