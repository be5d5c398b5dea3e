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
  settingFor,
} from '@lockstep/settings';
import type { OpenRoute } from '../extensions/routes.js';
import { runningClients } from '../host.js';
import { entriesAt } from '../rules/effective-sandbox.js';
import type { Gates } from '../rules/gates.js';
import { followsProject, indexEntries, pathRuleOf, type PathRule } from '../rules/path-rules.js';
import type { Entry } from '../sources/entry.js';
import type { Note } from '../sources/source.js';
import { reachesTools, widening } from './findings.js';
import type { UserContext } from './user-context.js';

/** The client has the shell read these outside the sandbox. Its file tools ask first, except in bypass mode. */
const START_UP_FILES = '~/.bashrc ~/.bash_profile ~/.bash_login ~/.profile ~/.zshenv ~/.zprofile ~/.zshrc';

/**
 * Folders whose files run without anyone starting them, each with a name that would: the usual search path, on which
 * the client finds `git`, and what starts at login.
 */
function startUpFolders(platform: Platform): string[] {
  const atLogin =
    platform === 'macos'
      ? ['~/Library/LaunchAgents/a.plist', '/opt/homebrew/bin/git', '/usr/local/bin/git']
      : ['~/.config/systemd/user/a.service', '~/.config/autostart/a.desktop'];
  return ['~/.local/bin/git', '~/bin/git', ...atLogin];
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
  return [...folders, ...START_UP_FILES.split(' ').map((name) => ({ name, file: real(name) }))];
}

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

  /** The first place that the grant opens, that no deny closes and that the policy does not open itself. */
  function placeUnder(grant: PathRule, project: string, by: 'commands' | 'tools'): Place | undefined {
    const start = fixedPart(grant);
    // The folder that a session starts in is writable with or without a grant.
    if (containsPath(project, start)) return undefined;
    const closes = ({ list, hold, origin }: PathRule): boolean =>
      by === 'tools' ? origin.key === 'permissions.deny' : list === 'denyWrite' || hold === 'sealed';
    places ??= placesOf(gates);
    return places.find(({ file, folder }) => {
      const path = folder !== undefined && containsPath(folder, start) ? start : file;
      return (
        (by === 'commands' || folder !== undefined) &&
        (path === start || matchPath(grant, path) !== null) &&
        !closing(project)(path).some(({ rule }) => closes(rule)) &&
        !intended(project)(path).some(({ rule }) => rule.list === 'allowWrite')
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

    // No session starts here, so no grant is taken for one on the project's own folder.
    const folder = project ?? '/dev/null';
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
