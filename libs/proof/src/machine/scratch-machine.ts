// The folder that becomes the client's whole file system, apart from the host's programs.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { LockstepError } from '@lockstep/model';
import { containsPath } from '@lockstep/settings';
import { LAYOUT, type ClientFixture, type ExtraFile, type FileContent } from './fixture.js';
import { pathOf, type Plan } from './plan.js';
import { REMAINING_FOLDER, remainingPrograms } from './search-path.js';

/** All that the client sees of the host, read-only. No settings of any agent are among them. */
export const HOST_PATHS = [
  ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store'],
  ['/etc/alternatives', '/etc/ld.so.cache', '/etc/ssl/certs'],
].flat();
export const NOT_OURS = [...HOST_PATHS, '/proc', '/dev'];
const MAX_COLLECTED_BYTES = 1 << 20;

export class ScratchMachine {
  /** Only the caller can enter it, whoever owns what is inside. */
  private readonly folder: string;
  readonly root: string;

  constructor(parent = tmpdir()) {
    this.folder = fs.realpathSync(fs.mkdtempSync(join(parent, 'lockstep-client-')));
    this.root = join(this.folder, 'root');
  }

  populate(fixture: ClientFixture, plan: Plan): void {
    const files = [...systemFiles(fixture, plan), ...settingsFiles(fixture), ...(fixture.files ?? [])];
    for (const [path, content] of plan.scripts) files.push({ path, content, mode: 0o755 });
    // What is read through a link lies where the link leads.
    const links = files.filter((file) => 'linkTo' in file).map(({ path }) => pathOf(path));
    const readTargets = plan.readTargets.filter((path) => !links.some((link) => containsPath(link, path)));
    for (const path of [...readTargets, ...plan.writeTargets, ...plan.sockets]) {
      this.add({ path: dirname(path), folder: true });
    }
    for (const path of readTargets) this.add({ path, content: `${plan.canary}\n` });
    for (const file of files) if (!('linkTo' in file)) this.add(file);
    for (const file of files) if ('linkTo' in file) this.add(file);
    for (const [name, program] of remainingPrograms(fixture)) {
      fs.symlinkSync(program, join(this.root, REMAINING_FOLDER, name));
    }
    // Deepest first, because a folder's mode may shut us out.
    for (const file of files.toSorted((a, b) => pathOf(b.path).length - pathOf(a.path).length)) {
      if ('mode' in file && file.mode !== undefined) fs.chmodSync(this.placeOf(file.path), file.mode);
    }
  }

  add(file: ExtraFile): void {
    const place = this.placeOf(file.path);
    try {
      fs.mkdirSync('folder' in file ? place : dirname(place), { recursive: true });
      if ('linkTo' in file) fs.symlinkSync(file.linkTo, place);
      if ('content' in file) fs.writeFileSync(place, bytesOf(file.content));
    } catch (error) {
      throw unusable(file.path, (error as NodeJS.ErrnoException).code ?? String(error));
    }
  }

  giveTo(uid: number): void {
    eachEntry(this.root, (place) => fs.lchownSync(place, uid, uid));
  }

  /** For an account that works in it on the host, with no mount to lead it in. */
  admit(uid: number): void {
    this.giveTo(uid);
    fs.chownSync(this.folder, 0, uid);
    fs.chmodSync(this.folder, 0o750);
  }

  /** A regular file's text, or undefined when there is none. Only for when the client has ended. */
  read(path: string): string | undefined {
    const place = this.placeOf(path);
    const stats = fs.lstatSync(place, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    if (stats.size > MAX_COLLECTED_BYTES) throw unusable(path, 'it is over 1 MiB');
    return fs.readFileSync(place, 'utf8');
  }

  remove(): void {
    try {
      eachEntry(this.folder, (place, isFolder) => isFolder && fs.chmodSync(place, 0o700));
    } catch (error) {
      // On the host, the launcher's janitor may still be clearing its placeholders away.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Where `path` is on the host. A link on the way would be resolved against the host's root, so none is followed. */
  private placeOf(path: string): string {
    const inside = pathOf(path);
    const taken = NOT_OURS.find((top) => `${inside}/`.startsWith(`${top}/`));
    if (taken) throw unusable(path, `${taken} is the host's, and read-only`);
    let place = this.root;
    for (const name of inside.split('/')) {
      place = join(place, name);
      const stats = fs.lstatSync(place, { throwIfNoEntry: false });
      if (stats?.isFile() && place !== join(this.root, inside))
        throw unusable(path, `${place.slice(this.root.length)} is a file`);
      if (stats?.isSymbolicLink()) {
        throw unusable(path, `${place.slice(this.root.length)} is a link`);
      }
    }
    return place;
  }
}

const unusable = (path: string, why: string): LockstepError =>
  new LockstepError('invalid-fixture', `The fixture cannot have ${path}: ${why}.`);

/** Visits a folder before it lists it, and follows no link. */
function eachEntry(folder: string, visit: (place: string, isFolder: boolean) => unknown): void {
  visit(folder, true);
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) eachEntry(join(folder, entry.name), visit);
    else visit(join(folder, entry.name), false);
  }
}

const bytesOf = (content: FileContent): string | Uint8Array =>
  typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content);

function systemFiles({ trusted = true }: ClientFixture, { hosts }: Plan): ExtraFile[] {
  const { user, uid, home, project } = LAYOUT;
  const names = [['localhost', '127.0.0.1'], ...hosts];
  return [
    { path: '/tmp', folder: true, mode: 0o1777 },
    { path: project, folder: true },
    { path: REMAINING_FOLDER, folder: true },
    { path: `${home}/.claude`, folder: true },
    { path: '/etc/passwd', content: `${user}:x:${uid}:${uid}::${home}:/bin/bash\n` },
    { path: '/etc/group', content: `${user}:x:${uid}:\n` },
    { path: '/etc/nsswitch.conf', content: 'passwd: files\ngroup: files\nhosts: files\n' },
    { path: '/etc/hosts', content: names.map(([name, address]) => `${address} ${name}\n`).join('') },
    {
      path: `${home}/.claude.json`,
      content: { hasCompletedOnboarding: true, projects: { [project]: { hasTrustDialogAccepted: trusted } } },
    },
  ];
}

function settingsFiles({ managed, dropIns = {}, user, project, local, flag }: ClientFixture): ExtraFile[] {
  const contents: Record<string, FileContent | undefined> = {
    [`${LAYOUT.managedFolder}/managed-settings.json`]: managed,
    [`${LAYOUT.home}/.claude/settings.json`]: user,
    [`${LAYOUT.project}/.claude/settings.json`]: project,
    [`${LAYOUT.project}/.claude/settings.local.json`]: local,
    [LAYOUT.flagFile]: flag,
  };
  for (const [name, content] of Object.entries(dropIns)) {
    contents[`${LAYOUT.managedFolder}/managed-settings.d/${name}`] = content;
  }
  return Object.entries(contents).flatMap(([path, content]) =>
    content === undefined ? [] : [{ path, content }],
  );
}
