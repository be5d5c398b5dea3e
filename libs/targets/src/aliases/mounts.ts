// A machine's mount table, and the other paths at which it shows a file. A sandbox denies paths, so each is a way round.
import { posix } from 'node:path';
import { containsPath, fixedPart, hasGlob, matchPath, type PathPattern } from '@lockstep/settings';

export interface Mount {
  /** Equal for mounts of one file system. */
  volume: string;
  /** The folder or file of that file system which is mounted. */
  root: string;
  point: string;
}

/** Another path to something that a pattern covers. */
export interface MountAlias extends PathPattern {
  /** The folder or file, at or above `path`, that is a second view. */
  view: string;
  /** What that view shows. */
  of: string;
}

interface Line extends Mount {
  id: string;
  parent: string;
}

/** The mounts in Linux's `/proc/PID/mountinfo` that no other mount hides. A line of another form is passed over. */
export function parseMountTable(text: string): Mount[] {
  const lines = text.split('\n').flatMap(parseLine);
  const byId = new Map(lines.map((line) => [line.id, line]));
  const order = new Map(lines.map((line, index) => [line, index]));
  const lastAt = new Map(lines.map((line) => [`${line.parent} ${line.point}`, line]));
  const buried = new Map<Line, boolean>();
  const isBuried = (line: Line): boolean => {
    if (!buried.has(line)) {
      // The first mount may be its own parent.
      buried.set(line, false);
      const parent = byId.get(line.parent);
      const covers = (point: string): boolean => {
        const other = lastAt.get(`${line.parent} ${point}`);
        if (!other || other === line || other === parent) return false;
        return point === parent?.point || (order.get(other) ?? 0) > (order.get(line) ?? 0);
      };
      buried.set(line, upwards(line.point).some(covers) || (parent !== undefined && isBuried(parent)));
    }
    return buried.get(line) === true;
  };
  return lines
    .filter((line) => !isBuried(line) && (lastAt.get(`${line.id} ${line.point}`) ?? line) === line)
    .map(({ volume, root, point }) => ({ volume, root, point }));
}

function parseLine(line: string): Line[] {
  const fields = line.split(' ').map(unescaped);
  const [id = '', parent = '', device = '', root = '', point = ''] = fields;
  const dash = fields.indexOf('-', 6);
  if (dash < 0 || !root.startsWith('/') || !point.startsWith('/')) return [];
  const [type = '', source = ''] = fields.slice(dash + 1);
  // A file that was replaced after it was mounted still shows its old content.
  const mounted = root.replace(/\/\/deleted$/, '');
  const [volume, folder] = shareOf(type, source) ?? [device, '/'];
  const whole = containsPath(folder, mounted) ? mounted : posix.resolve(folder, `.${mounted}`);
  return [{ id, parent, volume, root: whole, point }];
}

function unescaped(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 8)));
}

/**
 * Two mounts of one share may have two device numbers, and only their sources say which folder each shows. Any account
 * can give a FUSE mount whatever source it likes, so only these types, which take root to mount, are believed.
 */
const SHARES: [type: RegExp, source: RegExp][] = [
  [/^nfs4?$/, /^(.+?):(\/.*)$/],
  [/^(cifs|smb3)$/, /^(\/\/[^/]+\/[^/]+)(.*)$/],
  [/^(9p|drvfs)$/, /^([A-Za-z]:)(.*)$/],
];

function shareOf(type: string, source: string): [volume: string, folder: string] | undefined {
  const form = SHARES.find(([types]) => types.test(type))?.[1];
  const [, volume, folder = ''] = form?.exec(source.replaceAll('\\', '/')) ?? [];
  return volume === undefined ? undefined : [volume.toLowerCase(), posix.resolve('/', folder)];
}

const DATA_VOLUME = '/System/Volumes/Data';

/** macOS's `/usr/share/firmlinks`. Each line joins a folder of the data volume into `/`, as a bind mount would. */
export function parseFirmlinks(text: string): Mount[] {
  const joined = text.split('\n').flatMap((line): Mount[] => {
    const [point = '', folder] = line.split('\t');
    return point.startsWith('/') && folder
      ? [{ volume: 'data', root: posix.resolve('/', folder), point }]
      : [];
  });
  return joined.length > 0 ? [{ volume: 'data', root: '/', point: DATA_VOLUME }, ...joined] : [];
}

type AliasFinder = (pattern: PathPattern) => MountAlias[];

const finders = new WeakMap<readonly Mount[], AliasFinder>();

/** Indexes each table once. What it returns takes a pattern whose links have been followed. */
export function aliasFinder(mounts: readonly Mount[]): AliasFinder {
  const finder = finders.get(mounts) ?? indexMounts(mounts);
  finders.set(mounts, finder);
  return finder;
}

function indexMounts(mounts: readonly Mount[]): AliasFinder {
  const byPoint = new Map(mounts.map((mount) => [mount.point, mount]));
  const byVolume = new Map<string, Mount[]>();
  for (const mount of mounts) {
    if (!byVolume.get(mount.volume)?.push(mount)) byVolume.set(mount.volume, [mount]);
  }
  const repeated = [...byVolume.values()].filter((same) => same.length > 1).flat();
  const holderOf = (path: string): Mount | undefined =>
    byPoint.get(upwards(path).find((point) => byPoint.has(point)) ?? '');

  return (pattern) => {
    const start = fixedPart(pattern);
    const holder = holderOf(start);
    // Under `/` lies the whole table, and comparing each mount with each would take long on a container host.
    const inside =
      start === '/' ? [] : repeated.filter((mount) => mount !== holder && containsPath(start, mount.point));
    return [...(holder ? [holder] : []), ...inside].flatMap((own) =>
      (byVolume.get(own.volume) ?? []).flatMap((other): MountAlias[] => {
        const [outer, inner] = own.root.length < other.root.length ? [own, other] : [other, own];
        if (other === own || !containsPath(outer.root, inner.root)) return [];
        const [of, view] = [
          moved(inner.root, own.root, own.point),
          moved(inner.root, other.root, other.point),
        ];
        const alias = seenThrough(pattern, of, view);
        // A third mount may hide either end.
        const isSeen =
          alias &&
          holderOf(fixedPart(alias)) === other &&
          holderOf(moved(fixedPart(alias), view, of)) === own;
        return isSeen ? [{ ...alias, view, of }] : [];
      }),
    );
  };
}

/** What is left of the pattern where `view` shows the folder `of`. */
function seenThrough(pattern: PathPattern, of: string, view: string): PathPattern | undefined {
  if (containsPath(of, fixedPart(pattern)))
    return { path: moved(pattern.path, of, view), glob: pattern.glob };
  if (matchPath(pattern, of) !== null) return { path: view, glob: false };
  if (!pattern.glob) return undefined;
  const names = pattern.path.split('/');
  const anyDepth = names.findIndex((name) => name.includes('**'));
  const cut = Math.min(of.split('/').length, anyDepth < 0 ? Infinity : anyDepth);
  if (matchPath({ path: names.slice(0, cut).join('/') || '/', glob: true }, of) === null) return undefined;
  const rest = names.slice(cut).join('/');
  return { path: posix.join(view, rest), glob: hasGlob(rest) };
}

/** `path`, which lies at or under `from`, as it lies under `to`. */
export function moved(path: string, from: string, to: string): string {
  return posix.resolve(to, `./${path.slice(from.length)}`);
}

/** A path and every folder above it, deepest first. */
function upwards(path: string): string[] {
  return path === '/' ? [path] : [path, ...upwards(posix.dirname(path))];
}
