import type { Platform } from '@lockstep/model';
import type { DiskView } from '../../aliases/other-paths.js';
import type { Gap } from '../../target.js';
import type { InstalledPolicy } from '../extensions/confinement.js';
import type { DeclaredExtension } from '../extensions/declared.js';
import type { Availability, Client } from '../host.js';
import type { Note, SettingsSource } from '../sources/source.js';

/** All that a scan found. It holds users' secrets, so it is never reported. */
export interface DeviceSnapshot {
  platform: Platform;
  /** Null when not enrolled. */
  policy: InstalledPolicy | null;
  /** The managed sources that apply to every user, Lockstep's drop-in among them as it is on disk. */
  managed: SettingsSource[];
  /**
   * The managed folders and files, links' targets included, that someone besides an administrator can change.
   * `by` completes "It can be changed by ...".
   */
  writable: { file: string; by: string }[];
  /** Settings files where the client never reads them. */
  strays: Stray[];
  sandbox: Availability;
  clients: Client[];
  users: UserSnapshot[];
  gaps: Gap[];
}

export interface UserSnapshot {
  name: string;
  home: string;
  /** The user's settings, and the managed sources that are theirs alone: the remote cache, HKCU. */
  sources: SettingsSource[];
  projects: ProjectSnapshot[];
  /** Those that are not in a settings file: MCP servers, plugins, skills and what they bring. */
  extensions?: DeclaredExtension[];
  strays?: Stray[];
  gaps: Gap[];
  /** Clients that only this user runs. */
  clients?: Client[];
  /** Where a path really leads for this user. Without it, paths are taken as written. */
  realPath?: (path: string) => string;
  /** Without it, second mounts and links in denied folders are not looked for. */
  view?: DiskView;
  /** Gives the notes on a project's own files. A scan that knows them from an earlier one need not call `judge`. */
  notesOf?: (folder: string, judge: () => Note[]) => Note[];
}

export interface ProjectSnapshot {
  folder: string;
  /** Whether the user accepted the trust dialog. A client with no terminal obeys the project either way. */
  trusted: boolean;
  /** Its project and local files, after the local file of its repository's main checkout. */
  sources: SettingsSource[];
  /** At the top of a linked worktree: the repository's git folder, which the client opens to commands. */
  sharedGit?: string;
}

export interface Stray {
  file: string;
  /** Completes "The client never reads it, because ...". */
  reason: string;
}
