// What an `env.PATH` without the system's folders does to the client's sandbox.
import { LOCK_SWITCHES, searchPathFault } from '@lockstep/settings';
import type { Availability } from '../host.js';
import type { Gates } from '../rules/gates.js';
import type { Entry } from '../sources/entry.js';
import type { Note } from '../sources/source.js';
import type { UserContext } from './user-context.js';

const PATH = 'env.PATH';

/** On Linux the client looks for `bwrap` and `socat` on that path, unless managed settings name them. */
function searchesFor(key: string, { platform, managed }: Gates): boolean {
  return (platform === 'linux' || platform === 'wsl') && !managed.values.has(key);
}

/** Adds the cause to `usual`, the note on an entry that is in force, if it has one. */
export function withPathFault(entry: Entry, usual: Note | undefined, context: UserContext): Note | undefined {
  const { gates, intent } = context;
  const fault = entry.origin.key === PATH ? searchPathFault(entry.value) : undefined;
  if (!fault) return usual;
  const cause = `${PATH} ${fault.reason}.`;
  if (usual?.lock) return { ...usual, message: `${usual.message} ${cause}` };
  const { file, scope, key } = entry.origin;
  const note: Note = { file, scope, key, effect: 'widens', lock: null, message: cause, remedy: fault.fix };
  // A project's variables come too late to stop the sandbox from starting.
  const failsOpen =
    fault.stopsCommands &&
    scope !== 'project' &&
    scope !== 'local' &&
    searchesFor('sandbox.socatPath', gates) &&
    gates.own.get(LOCK_SWITCHES.failIfUnavailable)?.value !== true;
  if (!failsOpen || !intent.asks.sandbox) return note;
  const message = `${cause} The sandbox then fails to start, and the client goes on without it.`;
  return { ...note, lock: 'sandbox', message };
}

/** The scan tries the sandbox with a search path of its own. A managed one stops it for every user. */
export function availabilityFor(gates: Gates, found: Availability): Availability {
  const path = gates.managed.values.get(PATH);
  const fault = searchPathFault(path?.value);
  const searches = ['sandbox.bwrapPath', 'sandbox.socatPath'].some((key) => searchesFor(key, gates));
  if (found.state !== 'available' || !path || !fault?.stopsCommands || !searches) return found;
  return { state: 'failing', reason: `${PATH} in ${path.origin.file} ${fault.reason}`, fix: fault.fix };
}
