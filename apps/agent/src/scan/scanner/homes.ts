// Whether an account is worth scanning, and whether the folder at its home's path is its home.
import { canLogIn, type Account } from '../../host/accounts.js';
import { under, type DiskFiles, type Files, type Place } from '../../host/files.js';
import type { HomeMark, LastRead } from '../../state/scan-memory.js';
import type { HomeReading } from '../progress.js';

/** Each client leaves one of these in the home of an account that has run it. */
const CLIENT_FILES = ['.claude', '.claude.json', '.codex'];

export interface HomeFacts {
  accounts: readonly Account[];
  last: LastRead | undefined;
  /** It has asked for this scan. */
  isCaller: boolean;
  hasProcesses: boolean;
}

/** What a reader meets on entering a folder. No such name is there, so a network file system must ask its server. */
export function entranceOf(files: Files, folder: string): Place {
  return files.find(under(folder, `.lockstep-${process.pid}`));
}

/** Null for an account that cannot run a client. `files` has the account's rights. */
export function readHome(files: DiskFiles, account: Account, facts: HomeFacts): HomeReading | null {
  const { home, uid, origin, clientPlaces = [] } = account;
  const { accounts, last, isCaller, hasProcesses } = facts;
  const isActive = isCaller || clientPlaces.length > 0;
  const runsClient = clientPlaces.some(({ processes }) => processes);
  const place = files.find(home);
  const { obstacle, fix } = entranceOf(files, home);
  const hasClientFiles = CLIENT_FILES.some((name) => files.find(under(home, name)).stats);

  // A user can choose their shell and their home's mode, but not its owner, and not what an earlier scan found.
  const hasHistory = isActive || Boolean(account.knownProjects?.length || last?.findings.length);
  const owner = place.stats?.uid;
  if (!hasHistory && !canLogIn(account) && owner !== uid) {
    if (!hasClientFiles || accounts.some((other) => other.uid === owner && other.home === home)) return null;
  }

  // Nobody logs in to a service account, or to one that no directory knows. Only what runs already could use its home.
  const isUnused =
    origin === 'remembered' ? !hasProcesses : !canLogIn(account) && owner !== uid && !runsClient;
  if (obstacle && !isUnused) return { state: 'unread', why: obstacle, fix: fix ?? closedFix(account) };
  if (obstacle || !place.stats?.isDirectory())
    return last || isActive ? { state: 'away', why: obstacle ?? 'it is missing or not mounted' } : null;

  const mark = markOf(place);
  const isMountPoint = ({ home: was }: LastRead): boolean =>
    mark.mount.length < was.mount.length || (mark.id !== was.id && files.peek(home).names.length === 0);
  // A mount point may hold a client's files, from a login while the home was away. They must not replace a lapse.
  if (last && (!hasClientFiles || hasLapse(last)) && isMountPoint(last))
    return { state: 'away', why: 'it is not mounted' };
  return { state: 'read', mark, hidden: [] };
}

function hasLapse({ locks }: LastRead): boolean {
  return Object.values(locks).some((ofTarget) => Object.keys(ofTarget).length > 0);
}

function closedFix({ name }: Account): string {
  return `Let ${name} enter it. If nobody uses that account, give the folder to root and the account the shell nologin.`;
}

/** Device numbers change with each boot, so the mark holds none. */
function markOf(home: Place): HomeMark {
  let top = home;
  while (top.folder && top.folder.stats?.dev === home.stats?.dev) top = top.folder;
  return { id: `${home.stats?.ino}:${home.stats?.birthtimeMs}`, mount: top.path };
}
