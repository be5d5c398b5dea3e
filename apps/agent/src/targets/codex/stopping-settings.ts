// A user's own settings and links that keep Codex from starting. Each is measured in test/clients.
import type { Finding } from '@lockstep/model';
import { anchorPath } from '@lockstep/settings';
import {
  codexEntries,
  codexRules,
  fullAccessWithoutPrompts,
  opensDeniedPath,
  startingLayers,
  writableFolders,
  type CodexConfig,
  type CodexUser,
} from '@lockstep/targets';
import { under, type Files } from '../../host/files.js';

/** Codex keeps these read-only in each writable folder, which on Linux it cannot do for a link. */
const GUARDED = ['.codex', '.agents', '.git'];
const LONGEST_VALUE = 300;

export interface Setup {
  files: Files;
  user: CodexUser;
  /** Null where the policy's requirements are not in force. */
  rules: ReturnType<typeof codexRules> | null;
  /** Codex's sandbox is made of mounts, as on Linux. */
  mounts: boolean;
}

export type Stop = Omit<Finding, 'user'> & { cause: string; remedy: string };

/** What stops a Codex with no flags that starts in `folder`, or with none outside any project. */
export function stopsIn(setup: Setup, folder?: string): Stop[] {
  const layers = startingLayers(setup.user.configs, folder);
  return [
    ...deadHome(setup),
    ...fullAccess(setup, layers),
    ...grants(setup, layers),
    ...guardedLinks(setup, layers, folder),
  ];
}

/** Everything that stops it: anywhere, in the home folder, in a project that it knows, or with a profile. */
export function allStops(setup: Setup): Stop[] {
  const { configs, home } = setup.user;
  const folders = [undefined, home, ...configs.flatMap(({ project }) => project ?? [])];
  const profiles = configs.filter(({ alwaysRead, scope }) => !alwaysRead && scope === 'user');
  const stops = [
    ...folders.flatMap((folder) => stopsIn(setup, folder)),
    ...profiles.flatMap((profile) => fullAccess(setup, [...startingLayers(configs), profile])),
  ];
  return [
    ...new Map(stops.map((stop) => [JSON.stringify([stop.file, stop.key, stop.value]), stop])).values(),
  ];
}

function fullAccess({ rules }: Setup, layers: readonly CodexConfig[]): Stop[] {
  const mode = rules ? fullAccessWithoutPrompts(layers) : undefined;
  if (!mode) return [];
  const cause = `${mode.file} asks for full access, which the policy forbids, and approval_policy is "never"`;
  const remedy = `Set ${mode.key} to "${mode.key === 'sandbox_mode' ? 'workspace-write' : ':workspace'}".`;
  const message = `Codex does not start with this and approval_policy = "never", because the policy forbids full access.`;
  return [{ ...mode, effect: 'blocked', lock: 'sandbox', cause, message, remedy }];
}

function grants({ rules, user }: Setup, layers: readonly CodexConfig[]): Stop[] {
  const entries = codexEntries(layers).filter(
    (entry) => rules && entry.inUse && opensDeniedPath(entry, rules, user),
  );
  return entries.map(({ file, scope, key, value }) => ({
    file,
    scope,
    key,
    value: typeof value === 'string' ? value.slice(0, LONGEST_VALUE) : value,
    effect: 'blocked',
    lock: 'readPaths',
    cause: `${file} has a grant inside a denied path`,
    message: 'Codex does not start with a grant inside a denied path.',
    remedy: 'Remove that entry.',
  }));
}

function deadHome({ files, user: { home } }: Setup): Stop[] {
  const file = under(home, '.codex');
  const { links, stats, obstacle } = files.find(file);
  if (links.length === 0 || stats || obstacle) return [];
  const message = 'Codex does not start, because this link leads nowhere.';
  const remedy = 'Delete the link, or make the folder that it names.';
  return [{ ...linkAt(file, home), cause: `the link ${file} leads nowhere`, message, remedy }];
}

function guardedLinks(
  { files, user: { home }, mounts }: Setup,
  layers: readonly CodexConfig[],
  folder?: string,
): Stop[] {
  return (mounts ? writableFolders(layers, folder) : []).flatMap((text) => {
    const writable = anchorPath(text, { home, base: under(home, '.codex') }).path;
    const remedy =
      writable === home
        ? 'Make it a real folder and link the files in it, or keep the home folder itself read-only for Codex.'
        : 'Make it a real folder, and link the files in it.';
    const message = `Codex does not start when it may write in ${writable}, because it cannot keep a symbolic link read-only.`;
    return GUARDED.map((name) => under(writable, name))
      .filter((file) => files.find(file).links.length > 0)
      .map((file) => ({
        ...linkAt(file, home),
        cause: `${file} is a symbolic link in a writable folder`,
        message,
        remedy,
      }));
  });
}

/** Codex fails so with no policy as well, so it bears on no lock. */
function linkAt(file: string, home: string): Pick<Stop, 'file' | 'scope' | 'key' | 'effect' | 'lock'> {
  const isUsers = GUARDED.some((name) => file === under(home, name));
  return { file, scope: isUsers ? 'user' : 'project', key: '', effect: 'widens', lock: null };
}
