// What the scan takes from the sessions that an account has begun: more projects, another configuration folder, and
// the settings that came with the command line.
import { containsPath } from '@lockstep/settings';
import { parseSettingsFile, type Gap, type SettingsSource } from '@lockstep/targets';
import type { Account } from '../../host/accounts.js';
import { under, type Files } from '../../host/files.js';
import type { RunningProcess } from '../../host/processes.js';
import {
  isOwnDescriptor,
  parseSessions,
  SESSIONS_FILE,
  type ClientSession,
  type SessionFlags,
} from '../../state/client-sessions.js';
import { readSource } from './settings-files.js';

/** A project or a configuration folder is there for the next session too. */
const PLACES_MS = 7 * 86_400_000;
/** Flags end with their session. They count this long anyway, so that a scan reports even the shortest. */
const FLAGS_MS = 3_600_000;
/** A process's start is known only to the second. */
const SLACK_MS = 2000;

/** Its paths are inside paths. */
export interface RecentSession extends ClientSession {
  /** Known only for a session with flags. */
  isRunning: boolean;
}

/** Those that still run come first, then the newest. A record that cannot be read is as good as withheld. */
export function recentSessions(
  files: Files,
  { uid, home }: Account,
  processes: readonly RunningProcess[],
  inside: (path: string) => string,
  now = Date.now(),
): RecentSession[] {
  const file = files.read(under(home, SESSIONS_FILE));
  const own = new Map(processes.filter((each) => each.uid === uid).map((each) => [each.pid, each]));
  return parseSessions(file.state === 'read' ? file.bytes.toString() : '')
    .flatMap(({ at, project, program, configuration, flags }): RecentSession[] => {
      const running = flags && own.get(flags.pid)?.program();
      // A process that began after the record has only taken over the id.
      const isRunning = Boolean(running) && (running?.started().at ?? 0) <= Date.parse(at) + SLACK_MS;
      // The absolute difference, so that a clock that was set back keeps nothing for ever.
      const age = isRunning ? 0 : Math.abs(now - Date.parse(at));
      if (age > PLACES_MS) return [];
      const places = {
        project: inside(project),
        program: program && inside(program),
        configuration: configuration && inside(configuration),
      };
      if (!flags || age > FLAGS_MS) return [{ at, isRunning, ...places }];
      const { settings, folders, serverFiles } = flags;
      const placed = {
        ...flags,
        settings: settings?.startsWith('/') ? inside(settings) : settings,
        folders: folders.map(inside),
        serverFiles: serverFiles.map(inside),
      };
      return [{ at, isRunning, ...places, flags: placed }];
    })
    .sort((a, b) => Number(b.isRunning) - Number(a.isRunning));
}

/**
 * The flags as settings. `gaps` has what a session may have loaded and the scan cannot read. They matter only while that
 * session runs.
 */
export function flagSources(
  files: Files,
  project: string,
  { settings, copy, folders }: SessionFlags,
): { sources: SettingsSource[]; gaps: Gap[] } {
  const named = (flag: string) => ({ scope: 'flag', file: under(project, `(${flag})`) }) as const;
  const gap = (file: string, reason: string): Gap => ({
    file,
    reason,
    fix: 'End that session of Claude Code. Give --settings an ordinary file of up to 2 MiB, and keep one over 64 KiB while the session runs.',
  });
  const [sources, gaps]: [SettingsSource[], Gap[]] = [[], []];
  if (folders.length > 0)
    sources.push({
      ...named('--add-dir'),
      state: 'read',
      settings: { permissions: { additionalDirectories: folders } },
    });

  if (settings === null) gaps.push(gap(named('--settings').file, 'its text is longer than 64 KiB'));
  else if (settings?.startsWith('{'))
    sources.push({ ...named('--settings'), personal: true, ...parseSettingsFile(Buffer.from(settings)) });
  else if (settings && isOwnDescriptor(settings)) gaps.push(gap(settings, 'only the client could read it'));
  else if (settings) {
    const found = readSource(files, 'flag', settings);
    const isShared = [settings, files.find(settings).path].some((file) =>
      [project, ...folders].some((folder) => containsPath(folder, file)),
    );
    const source: SettingsSource = {
      ...(found.state === 'absent' && copy
        ? { scope: 'flag', file: settings, ...parseSettingsFile(Buffer.from(copy)) }
        : found),
      ...(!isShared && { personal: true }),
    };
    if (source.state === 'absent') gaps.push(gap(settings, 'it is gone'));
    else if (source.state === 'unscanned') gaps.push(gap(settings, source.reason));
    else sources.push(source);
  }
  return { sources, gaps };
}
