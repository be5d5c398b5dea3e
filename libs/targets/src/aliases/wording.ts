// How a finding or a lock's reason names another path to a denied file, and its fix.
import { originalOf, type OtherPath } from './other-paths.js';

/** One sentence. */
export function describeOtherPath(other: OtherPath): string {
  const { path, link, mount } = other;
  if (!mount) return `${link} is denied, but it is a link to ${path}, which commands can read.`;
  const what = link ? `the target of the denied link ${link}` : `the denied ${originalOf(other)}`;
  return `${mount.of} is also mounted at ${mount.view}, so commands can read ${what} as ${path}.`;
}

/** What ends it for every target, without its full stop. `toDeny` is empty where no short list of denies would. */
export function removalOf({ path, link, mount }: OtherPath, toDeny: readonly string[] = [path]): string {
  const orDeny =
    toDeny.length > 0 ? `, or add ${toDeny.join(', ')} to sandbox.filesystem.denyRead in the policy` : '';
  if (!mount) return `Move ${path} to ${link} in the link's place${orDeny}`;
  const removal = `Unmount ${mount.view}${orDeny}`;
  // The agent denies a new mount by itself, but never a link's target.
  return link ? removal : `Run "sudo lockstep-agent sync". If that does not close it: ${removal}`;
}
