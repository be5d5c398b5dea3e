// Grants that let the model write a file which later runs outside the sandbox: by a command, or by the client's file
// tools, which no sandbox binds.
import { posix } from 'node:path';
import { valueAt, type Platform } from '@lockstep/model';
import {
  ASK_FOR_GIT,
  BLOCK_WRITES,
  compareVersions,
  CONFINING,
  containsPath,
  fixedPart,
  matchPath,
  SCRUB,
  settingFor,
  START_UP_FILES,
} from '@lockstep/settings';
import type { OpenRoute } from '../extensions/routes.js';
import { runningClients } from '../host.js';
import { entriesAt } from '../rules/effective-sandbox.js';
import type { Gates } from '../rules/gates.js';
import { followsProject, indexEntries, pathRuleOf, type PathRule } from '../rules/path-rules.js';
import { loosens, type Entry } from '../sources/entry.js';
import type { Note } from '../sources/source.js';
import { reachesTools, widening } from './findings.js';
import type { UserContext } from './user-context.js';

const AT_LINUX_LOGIN = ['~/.config/systemd/user/a.service', '~/.config/autostart/a.desktop'];

/**
 * Folders whose files run without anyone starting them, each with a name that would: the usual search path, on which
 * the client finds `git`, and what starts at login.
 */
function startUpFolders(platform: Platform): string[] {
  const own =
    platform === 'macos'
      ? ['~/Library/LaunchAgents/a.plist', '/opt/homebrew/bin/git', '/usr/local/bin/git']
      : AT_LINUX_LOGIN;
  return ['~/.local/bin/git', '~/bin/git', ...own];
}

interface Place {
  /** As a message shows it. */
  name: string;
  /** The file, or a file in the folder, with links followed. */
  file: string;
  folder?: string;
}

function placesOf({ platform, home, realPath = (path) => path }: Gates): Place[] {
  const real = (name: string): string => realPath(name.replace(/^~/, () => home));
  const folders = startUpFolders(platform).map((example) => {
    const name = posix.dirname(example);
    const folder = real(name);
    return { name, folder, file: posix.join(folder, posix.basename(example)) };
  });
  return [...folders, ...START_UP_FILES.map((name) => ({ name: `~/${name}`, file: real(`~/${name}`) }))];
}

type Writer = 'commands' | 'tools';

/** No session starts here, so no grant is taken for one on the project's own folder. */
const NO_PROJECT = '/dev/null';
/** Bounds what one user's file costs in every project. A deny beyond these is taken to close nothing. */
const MOST_OWN_DENIES = 200;
const BLOCKS_SINCE = settingFor(BLOCK_WRITES)?.since ?? '';
const REPUBLISH = 'publish the policy with hardening, which';

/** What would keep the file tools to the working folders, to follow "To prevent it,". Undefined when they are kept. */
function howToBlockWrites({ gates, clients }: UserContext, settings: Gates['own']): string | undefined {
  if (settings.get(BLOCK_WRITES)?.value !== true) return `${REPUBLISH} sets ${BLOCK_WRITES} to true`;
  // A client of unknown version leaves the locks unknown in any case.
  const isOld = runningClients(gates.managed, clients).some(
    ({ version }) => (compareVersions(version ?? '', BLOCKS_SINCE) ?? 0) < 0,
  );
  return isOld ? `update the client: before ${BLOCKS_SINCE} it ignores ${BLOCK_WRITES}` : undefined;
}

function howToGuardGit({ gates }: UserContext): string | undefined {
  const isGuarded = gates.managed.inForce.some(
    (source) =>
      source.state === 'read' &&
      [valueAt(source.settings, ['permissions', 'ask'])].flat().includes(ASK_FOR_GIT),
  );
  return isGuarded ? undefined : `${REPUBLISH} adds ${ASK_FOR_GIT} to permissions.ask`;
}

export function writeRoutes(context: UserContext): OpenRoute[] {
  const { managed } = context.gates;
  const noBypass = managed.values.has('permissions.disableBypassPermissionsMode');
  const how = howToBlockWrites(context, managed.values) ?? (noBypass ? undefined : howToGuardGit(context));
  return [
    ...(how ? [{ key: 'the file tools', locks: CONFINING, remedy: `To close it, ${how}.` }] : []),
    {
      key: "a user's write grants",
      locks: CONFINING,
      remedy:
        'No managed setting keeps users from opening paths. The scan finds grants on the usual start-up files and folders.',
    },
  ];
}

/**
 * The note on an entry that gives a way out, if it does. `reachesCommands` says that the client's sandbox takes the
 * entry. `project` is null where an entry is judged for all projects at once.
 */
export type WriteJudge = (entry: Entry, project: string | null, reachesCommands: boolean) => Note | undefined;

/** One for each user. It follows no link and indexes no path until an entry needs that. */
export function writeJudge(context: UserContext): WriteJudge {
  const { user, intent, gates } = context;
  const unblocked = howToBlockWrites(context, gates.own);
  const ownDenies = entriesAt(user.sources, 'claude-code', 'flag', 'user')
    .filter(({ meaning }) => meaning?.list === 'denyWrite')
    .slice(0, MOST_OWN_DENIES);
  const closing = indexEntries([...gates.managed.entries, ...ownDenies], gates);
  const intended = indexEntries(intent.entries, gates);
  let places: Place[] | undefined;

  /** Whether no deny closes the path, and the policy does not open it itself. */
  function isExposed(path: string, project: string, by: Writer): boolean {
    const closes = ({ list, hold, origin }: PathRule): boolean =>
      by === 'tools' ? origin.key === 'permissions.deny' : list === 'denyWrite' || hold === 'sealed';
    return (
      !closing(project)(path).some(({ rule }) => closes(rule)) &&
      !intended(project)(path).some(({ rule }) => rule.list === 'allowWrite')
    );
  }

  /** On Linux the scrub opens the home folder to commands. It guards the shell's files and the search path, but not these. */
  function scrubNote(entry: Entry): Note | undefined {
    const open = (places ??= placesOf(gates))
      .filter(({ name }) => AT_LINUX_LOGIN.some((example) => posix.dirname(example) === name))
      .filter(({ file }) => isExposed(file, NO_PROJECT, 'commands'))
      .map(({ name }) => name)
      .join(' and ');
    if (open === '') return undefined;
    return {
      ...widening(entry, 'sandbox'),
      message: `${SCRUB} lets commands write in ${open}, whose files run outside the sandbox.`,
      remedy: `Keep it, and list ${open} under sandbox.filesystem.denyWrite, in this file or in the policy.`,
    };
  }

  /** The first exposed place that the grant opens. */
  function placeUnder(grant: PathRule, project: string, by: Writer): Place | undefined {
    const start = fixedPart(grant);
    // The folder that a session starts in is writable with or without a grant.
    if (containsPath(project, start)) return undefined;
    places ??= placesOf(gates);
    return places.find(({ file, folder }) => {
      const path = folder !== undefined && containsPath(folder, start) ? start : file;
      return (
        // The file tools ask before they write a start-up file.
        (by === 'commands' || folder !== undefined) &&
        (path === start || matchPath(grant, path) !== null) &&
        isExposed(path, project, by)
      );
    });
  }

  return (entry, project, reachesCommands) => {
    if (!intent.asks.sandbox || entry.fault) return undefined;
    const { origin, value, meaning } = entry;
    const breach = (who: string, what: string, how: string): Note | undefined =>
      intent.includes(entry)
        ? undefined
        : {
            ...widening(entry, 'sandbox'),
            message: `${origin.key} lets ${who} write ${what} outside the sandbox.`,
            remedy: `Remove it, or narrow it to the paths that you need. To prevent it, ${how}.`,
          };
    const tools = "the client's file tools";

    // An administrator's own scrub is their choice, and is listed with what runs outside.
    if (origin.key === SCRUB)
      return reachesCommands && loosens(entry) && origin.scope !== 'managed' ? scrubNote(entry) : undefined;
    if (origin.key === 'permissions.defaultMode') {
      // The client does not take this mode from a project's files.
      const bypasses =
        value === 'bypassPermissions' && origin.scope !== 'project' && origin.scope !== 'local';
      const how = bypasses && reachesCommands ? (unblocked ?? howToGuardGit(context)) : undefined;
      const note = how === undefined ? how : breach(tools, "files such as git's hooks, which run", how);
      return note && { ...note, remedy: `Use another mode. To prevent it, ${how}.` };
    }
    const toolsMay = unblocked !== undefined && reachesTools(entry, gates);
    if (origin.key === 'permissions.allow' && (value === 'Write' || value === 'Edit'))
      return toolsMay
        ? breach(tools, 'anywhere, even in ~/.local/bin, whose files run', unblocked)
        : undefined;
    if (meaning?.list !== 'allowWrite' || (project === null && followsProject(entry))) return undefined;

    const folder = project ?? NO_PROJECT;
    const grant = pathRuleOf(entry, gates, folder);
    const describe = (place: Place): string =>
      place.folder === undefined ? `${place.name}, which runs` : `in ${place.name}, whose files run`;
    const byCommands = grant && reachesCommands ? placeUnder(grant, folder, 'commands') : undefined;
    if (byCommands)
      return breach(
        'commands',
        describe(byCommands),
        'list that path in sandbox.filesystem.denyWrite in the policy',
      );
    // The file tools match no rule that climbs out of the project.
    const climbs = origin.key === 'permissions.allow' && meaning.text.startsWith('..');
    const byTools = grant && toolsMay && !climbs ? placeUnder(grant, folder, 'tools') : undefined;
    return byTools && unblocked ? breach(tools, describe(byTools), unblocked) : undefined;
  };
}
