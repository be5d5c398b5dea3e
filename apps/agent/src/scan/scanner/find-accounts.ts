// Which accounts there are: those that the system lists, and those that a directory service only answers for. It also
// finds the dead mounts among their homes, before anything else can hang on one.
import { basename, dirname, join } from 'node:path';
import { selfAndParents } from '@lockstep/runtime';
import type { Gap } from '@lockstep/targets';
import type { Account } from '../../host/accounts.js';
import { under, type Files, type Place } from '../../host/files.js';
import type { Directory, System } from '../../targets/claude-code/systems/system.js';
import { entranceOf } from './homes.js';

/** From each kind of clue, so that a flood of one kind crowds out no other. */
const MAX_LOOKUPS = 5000;

export interface Clues {
  /** The accounts of earlier scans. */
  remembered: readonly Account[];
  /** The uids that have called the agent. */
  callers: readonly number[];
  /** The uids of the running processes. */
  running: readonly number[];
}

/** Tells the agent which folder is touched next, or with null that all have answered. */
export type Announce = (path: string | null) => Promise<void>;

export async function findAccounts(
  files: Files,
  system: System,
  { remembered, callers, running }: Clues,
  announce: Announce,
): Promise<{ accounts: Account[]; gaps: Gap[] }> {
  const reach = reacher(files, announce);
  const accounts = new Map<string, Account>();
  const gaps: Gap[] = [];
  const uids = new Set<number>();
  const add = (some: readonly Account[]): void => {
    for (const account of some) {
      if (!accounts.has(account.name)) accounts.set(account.name, account);
      uids.add(account.uid);
    }
  };
  const isNew = (key: number | string): boolean =>
    typeof key === 'number' ? key >= 0 && !uids.has(key) : !accounts.has(key);

  let isListed = false;
  try {
    add(system.accounts(files));
    isListed = true;
    if (system.directory) {
      const { directory } = system;
      const homes = new Set([...accounts.values(), ...remembered].map(({ home }) => home));
      const owners = await homeOwners(files, directory, homes, reach);
      const clues = [remembered.map(({ uid }) => uid), callers, directory.logins(files), owners, running];
      const keys = new Set(clues.flatMap((some) => [...new Set(some)].filter(isNew).slice(0, MAX_LOOKUPS)));
      if (keys.size > 0) add(directory.lookUp([...keys]));
    }
  } catch (error) {
    const reason = (error as Error).message.split('\n')[0]?.slice(0, 200) ?? 'it could not be listed';
    const fix = 'Mend the account database or the connection to the directory service.';
    gaps.push({ file: 'the list of accounts', reason, fix });
  }

  // A directory that is out of reach answers as it does for a deleted account. The machine's own list can be believed.
  const mayExist = ({ origin, uid }: Account): boolean =>
    !isListed || (origin ?? 'local') !== 'local' || running.includes(uid);
  const unresolved = remembered.filter((each) => isNew(each.name) && !uids.has(each.uid) && mayExist(each));
  add(unresolved.map((account) => ({ ...account, origin: 'remembered' })));
  await reach([...accounts.values()].map(({ home }) => home));
  return { accounts: [...accounts.values()], gaps };
}

type Reach = (folders: readonly string[]) => Promise<Place[]>;

/** Touches folders from the top down, each once, so that a dead mount is found at its own top. */
function reacher(files: Files, announce: Announce): Reach {
  const reached = new Set<string>();
  return async (folders) => {
    for (const folder of folders.flatMap((each) => selfAndParents(each).reverse())) {
      if (reached.has(folder)) continue;
      reached.add(folder);
      const parent = files.find(dirname(folder));
      if (!parent.stats) continue;
      await announce(join(parent.path, basename(folder)));
      // The folder's own attributes may come from a cache.
      entranceOf(files, folder);
    }
    await announce(null);
    return folders.map((folder) => files.find(folder));
  };
}

/** Who owns the folders that look like homes, and are not known ones. A dead one gives its name instead. */
async function homeOwners(
  files: Files,
  { homes }: Directory,
  known: ReadonlySet<string>,
  reach: Reach,
): Promise<(number | string)[]> {
  const inside = async (folder: string): Promise<Place[]> => {
    await reach([folder]);
    const paths = files.list(folder).names.map((name) => under(folder, name));
    return reach(paths.filter((path) => !known.has(path)));
  };
  const places: Place[] = [];
  // Homes may be one level down, in a folder for each domain.
  for (const place of await inside(homes))
    places.push(...(place.stats?.uid === 0 ? await inside(place.path) : [place]));
  return places.map(({ stats, path }) => stats?.uid ?? basename(path));
}
