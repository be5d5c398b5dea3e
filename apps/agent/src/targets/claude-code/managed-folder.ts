// Reads Claude Code's managed folder, and names the files there that the client would not load.
import { isDropInName, parseSettingsFile, type SettingsSource, type Stray } from '@lockstep/targets';
import { whyClosed } from '../../host/exposure.js';
import { under, type Files, type Place } from '../../host/files.js';

/** A signed policy can be larger than anything that a person writes. */
const MAX_MIB = 16;
const MISNAMED = /^(managed[-_.]?)?settings\b|\.json\b/i;

export interface ManagedFolder {
  sources: SettingsSource[];
  strays: Stray[];
  /** The folders and files whose owners and modes matter. */
  places: Place[];
}

/** The base file and the drop-ins as an ordinary user's client finds them. Windows has no mode bits to go by. */
export function readManagedFolder(files: Files, folder: string, hasModes: boolean): ManagedFolder {
  const dropIns = under(folder, 'managed-settings.d');
  const listing = files.list(dropIns);
  const closedBy = (path: string): string | undefined => (hasModes ? whyClosed(files.find(path)) : undefined);
  const hidden = closedBy(dropIns);
  const isRead = (name: string): boolean =>
    isDropInName(name) && !files.find(under(dropIns, name)).stats?.isDirectory();

  const source = (file: string, kind: 'file' | 'drop-in'): SettingsSource => {
    const closed = closedBy(file) ?? (kind === 'drop-in' ? hidden : undefined);
    return { scope: 'managed', kind, file, ...contentOf(files, file, closed) };
  };
  const sources = [
    source(under(folder, 'managed-settings.json'), 'file'),
    ...listing.names.filter(isRead).map((name) => source(under(dropIns, name), 'drop-in')),
  ];
  if (listing.obstacle) {
    const why = hidden
      ? ({ state: 'unreadable', reason: hidden } as const)
      : ({ state: 'unscanned', reason: listing.obstacle } as const);
    sources.push({ scope: 'managed', kind: 'drop-in', file: under(dropIns, '*.json'), ...why });
  }

  const strays = [
    ...files
      .list(folder)
      .names.filter(
        (name) => /^\.?(managed[-_.]?)?settings\b/i.test(name) && !/^managed-settings\.(json|d)$/.test(name),
      )
      .map((name) => ({
        file: under(folder, name),
        reason: 'the file there must be called managed-settings.json',
      })),
    ...listing.names
      .filter(
        (name) => !isRead(name) && !name.endsWith('.draft') && (MISNAMED.test(name) || !name.startsWith('.')),
      )
      .map((name) => ({
        file: under(dropIns, name),
        reason:
          'a drop-in is a file directly in that folder, whose name ends in .json and does not start with a dot',
      })),
  ];
  const paths = [folder, dropIns, ...sources.map(({ file }) => file)];
  return { sources, strays, places: hasModes ? paths.map((path) => files.find(path)) : [] };
}

function contentOf(
  files: Files,
  path: string,
  closed: string | undefined,
): ReturnType<typeof parseSettingsFile> {
  const file = files.read(path, MAX_MIB);
  const isLink = files.find(path).links.length > 0;
  if (file.state === 'absent') return isLink ? { state: 'empty', reason: 'it is a link to nothing' } : file;
  if (file.state === 'unreadable')
    return closed ? { state: 'unreadable', reason: closed } : { ...file, state: 'unscanned' };
  const content = parseSettingsFile(file.bytes);
  if (!closed) return content;
  // Through a link, what root alone can read may be anything, and stays out of the findings.
  return {
    state: 'unreadable',
    reason: closed,
    ...(content.state === 'read' && !isLink && { settings: content.settings }),
  };
}
