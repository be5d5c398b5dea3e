// Second mounts and links that lead to what the policy denies: which of them the agent should deny as well, and a
// finding for each that is open.
import { posix } from 'node:path';
import { groupBy, type Group } from '@lockstep/model';
import { containsPath, coversPath, fixedPart, hasGlob, readRuleFor, RULES } from '@lockstep/settings';
import { wholeView, type AliasDeny, type DenyForm } from '../../aliases/denies.js';
import { hardLinkedFile } from '../../aliases/links.js';
import {
  existingPaths,
  mountedPaths,
  originalOf,
  secondRoots,
  type DiskView,
  type OtherPath,
} from '../../aliases/other-paths.js';
import { describeOtherPath, removalOf } from '../../aliases/wording.js';
import { readAccess } from '../rules/access.js';
import { effectiveSandbox } from '../rules/effective-sandbox.js';
import { credentialStores } from '../rules/gates.js';
import {
  followsProject,
  indexPaths,
  isUsable,
  isWorkingFolder,
  pathRuleOf,
  projectRule,
  type PathRule,
} from '../rules/path-rules.js';
import type { Entry } from '../sources/entry.js';
import { BUILT_IN, type Note } from '../sources/source.js';
import { fileNote } from './findings.js';
import { ANY_PROJECT, type UserContext } from './local-overrides.js';
import type { DeviceSnapshot } from './snapshot.js';

/** Of one account's projects, this many are searched for the policy's relative paths. */
const MOST_PROJECTS = 100;
const MOST_NOTES = 50;
/** A fix names at most this many paths to deny. */
const MOST_LISTED = 8;

/** A path that the policy names, with every form in which it does. */
interface Deny extends PathRule {
  forms: DenyForm[];
  /** False where a link takes it to a place that is neither the policy's choice nor the account's own. */
  isOwn: boolean;
  isBuiltIn: boolean;
}

export interface OtherPaths {
  notes: Note[];
  /** For the managed files, the most needed first. Left out where the disk was not looked at. */
  aliases?: AliasDeny[];
}

export function judgeOtherPaths(
  device: DeviceSnapshot,
  context: UserContext,
  view: DiskView | undefined,
): OtherPaths {
  const { intent } = context;
  if (!view) return { notes: [] };
  if (!intent.asks.sandbox || intent.exempt || device.platform === 'windows')
    return { notes: [], aliases: [] };
  const { reads, writes, grants } = intendedPaths(device, context, view);
  const intended = indexPaths([...reads, ...grants]);
  const isDenied = (path: string): boolean => !readAccess(intended(path)).open;

  const isOpen = openness(device, context, view, isDenied);
  const open = existingPaths(reads, view, isDenied).filter(isOpen);
  // One line says that a mount is open, however many denied paths it shows.
  const notes = [...groupBy(open, causeOf).values()]
    .slice(0, MOST_NOTES)
    .map((alike) => noteOn(alike, context));
  return {
    notes: [...notes, ...hardLinkNotes(reads, view)].slice(0, MOST_NOTES),
    aliases: aliasesToDeny(reads, writes, view, isDenied),
  };
}

function intendedPaths(
  { policy }: DeviceSnapshot,
  { intent, gates, user }: UserContext,
  { home }: DiskView,
): { reads: Deny[]; writes: Deny[]; grants: PathRule[] } {
  const hasStores = gates.managed.values.get('sandbox.credentials.preset')?.value !== 'none';
  const marker = policy?.launcher && 'marker' in policy.launcher ? policy.launcher.marker : undefined;
  const projects = user.projects.map(({ folder }) => folder);
  const placesOf = (entry: Entry): string[] =>
    followsProject(entry) ? projects.slice(0, MOST_PROJECTS) : [ANY_PROJECT];
  const denies = new Map<string, Deny>();
  const grants = projects.filter((folder) => !containsPath(folder, home)).map(projectRule);
  for (const entry of [...intent.entries, ...(hasStores ? credentialStores() : [])]) {
    for (const project of entry.fault ? [] : placesOf(entry)) {
      const written = pathRuleOf(entry, { platform: gates.platform, home }, project);
      if (!written || written.path === marker || !isUsable(written, gates.platform)) continue;
      const rule = pathRuleOf(entry, gates, project) ?? written;
      if (rule.list.startsWith('allow')) {
        grants.push(rule);
        continue;
      }
      const isUsers = project !== ANY_PROJECT || containsPath(home, written.path);
      const real = gates.realPath?.(fixedPart(rule)) ?? fixedPart(rule);
      const known = denies.get(`${rule.list} ${rule.path}`);
      denies.set(`${rule.list} ${rule.path}`, {
        ...(known && rule.hold !== 'sealed' ? known : rule),
        forms: [...new Set([...(known?.forms ?? []), ...formsOf(rule)])],
        isOwn: !isUsers || real === fixedPart(written) || containsPath(home, real),
        isBuiltIn: known?.isBuiltIn ?? rule.origin.file === BUILT_IN,
      });
    }
  }
  const all = [...denies.values()];
  return {
    reads: all.filter(({ list }) => list === 'denyRead'),
    writes: all.filter(({ list }) => list === 'denyWrite'),
    grants,
  };
}

function formsOf({ list, hold, glob, origin }: PathRule): DenyForm[] {
  const isRule = origin.key === RULES;
  if (list === 'denyWrite') return isRule ? ['write', 'edit-tool'] : ['write'];
  if (isRule) return ['read', 'read-tool'];
  return !glob && (hold === 'sealed' || hold === 'masked') ? ['read', 'seal'] : ['read'];
}

/**
 * Everyone's client obeys the managed files, so only mounts decide what goes into them, and only root can mount a
 * disk again. A link's target never does: it is its user's choice.
 */
function aliasesToDeny(
  reads: Deny[],
  writes: Deny[],
  view: DiskView,
  isDenied: (path: string) => boolean,
): AliasDeny[] {
  const roots = reads.length + writes.length > 0 ? secondRoots(view).filter(isPlainName) : [];
  const isMissing = (other: OtherPath): number =>
    Number(view.disk.look(originalOf(other)).kind === 'nothing');
  const others = [
    ...mountedPaths(reads, view, isDenied).filter(({ path, glob }) => glob || !isDenied(path)),
    ...mountedPaths(writes, view),
  ].filter(
    (other) =>
      other.deny.isOwn &&
      isPlainName(fixedPart(other)) &&
      !roots.some((root) => containsPath(root, other.path)),
  );
  return [
    ...roots.map(wholeView),
    ...others
      .sort((a, b) => isMissing(a) - isMissing(b))
      .map(({ path, deny }) => ({ path, forms: deny.forms })),
  ];
}

/** Whether every client's lists take the path as it is written. */
function isPlainName(path: string): boolean {
  return path.length <= 1024 && !hasGlob(path) && !/[\\{}\p{Cc}\ufffd]|\s$/u.test(path);
}

/** Goes by the files as they are, and the user's own denies count. */
function openness(
  device: DeviceSnapshot,
  { user, gates: { platform, home, realPath } }: UserContext,
  view: DiskView,
  isDenied: (path: string) => boolean,
): (other: OtherPath) => boolean {
  let judge: ((other: OtherPath) => boolean) | undefined;
  const build = (): ((other: OtherPath) => boolean) => {
    const sources = [...user.sources, ...device.managed];
    const { denyRead, allowRead, allowWrite } = effectiveSandbox({
      runtime: 'claude-code',
      platform,
      home,
      realPath,
      project: ANY_PROJECT,
      sources,
    });
    const grants = [...allowRead, ...allowWrite, ...user.projects.map(({ folder }) => projectRule(folder))];
    const matches = indexPaths([...denyRead, ...grants]);
    return (other) => {
      if (other.glob) return !denyRead.some((deny) => coversPath(deny, other));
      // A deny of the whole home is meant to spare the projects in it, by whichever path.
      const sparesProjects = containsPath(other.deny.path, view.home);
      const inside = grants.filter(
        (grant) => containsPath(other.path, grant.path) && !(sparesProjects && isWorkingFolder(grant)),
      );
      return [other.path, ...inside.map(fixedPart)].some((path) => {
        const { open, grant } = readAccess(matches(path));
        if (!open || (sparesProjects && grant && isWorkingFolder(grant))) return false;
        return other.link !== undefined || isDenied(originalOf(other, path));
      });
    };
  };
  return (other) => (judge ??= build())(other);
}

function causeOf({ path, link, mount }: OtherPath): string {
  return link ?? mount?.view ?? path;
}

/** One note for all the paths that a link or a mount leaves open. It describes the first. */
function noteOn(alike: Group<OtherPath<Deny>>, { intent, gates }: UserContext): Note {
  const [other] = alike;
  const paths = [...new Set(alike.map(({ path }) => path))];
  const quoted = (texts: readonly string[]): string => texts.map((text) => `"${text}"`).join(', ');
  const own =
    gates.managed.values.get('allowManagedPermissionRulesOnly')?.value === true
      ? `${quoted(paths)} to sandbox.filesystem.denyRead`
      : `${quoted(paths.map(readRuleFor))} to permissions.deny`;
  // A list would take a name such as `a[1]` for a pattern, which does not match it.
  const canList = paths.length <= MOST_LISTED && (other.glob || paths.every(isPlainName));
  const remedy = canList
    ? `${removalOf(other, paths)}. For Claude Code it is enough to add ${own} in ~/.claude/settings.json.`
    : `${removalOf(other, [])}.`;
  return {
    ...fileNote({ file: causeOf(other), scope: 'user' }, describeOtherPath(other), remedy),
    effect: 'widens',
    // The lock is about the policy's denies, and not the client's own.
    lock: intent.asks.readPaths && !other.deny.isBuiltIn ? 'readPaths' : null,
  };
}

/** Only a walk of the whole disk would find the other name, which may well be denied too. So no lock is broken. */
function hardLinkNotes(reads: readonly Deny[], { disk, home }: DiskView): Note[] {
  return reads.flatMap((deny) => {
    const file = deny.glob || containsPath(deny.path, home) ? undefined : hardLinkedFile(disk, deny.path);
    if (file === undefined) return [];
    const message = `${file} is denied, but has another name (a hard link) outside ${posix.dirname(file)}.`;
    const remedy = "Find it with find's -samefile, and delete it unless it is denied too.";
    return [{ ...fileNote({ file, scope: 'user' }, message, remedy), effect: 'widens' as const }];
  });
}
