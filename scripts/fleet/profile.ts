// Made-up machines. They hold files and programs only: what those mean is the evaluator's to say.
import {
  parseSettingsFile,
  serversIn,
  type DeviceSnapshot,
  type SettingsSource,
  type UserSnapshot,
} from '@lockstep/targets';
import type { Availability, JsonObject, Platform, Scope } from '@lockstep/model';
import { layoutOf } from '../../apps/agent/src/host/layout.js';
import { under } from '../../apps/agent/src/host/files.js';
import { extensionsOf, type ToolkitName } from './toolkits.js';

interface Habit {
  /** The content of each settings file. */
  user?: JsonObject;
  project?: JsonObject;
  local?: JsonObject;
  /** The cache of server-managed settings. */
  remote?: JsonObject;
  /** Another tool's drop-in, which sorts after the agent's. */
  dropIn?: JsonObject;
  /** Why the scan left the project's file unread. */
  unread?: string;
  /** Who else can change the managed folder. */
  writableBy?: string;
  sandbox?: Availability;
  clientVersion?: string | null;
}

export const HABITS = {
  clean: {},
  extraHosts: {
    user: { sandbox: { network: { allowedDomains: ['models.example.net', 'cdn.example.org'] } } },
  },
  dockerOutside: { project: { sandbox: { excludedCommands: ['docker *'] } } },
  sandboxOff: { local: { sandbox: { enabled: false } } },
  reopensKube: { user: { sandbox: { filesystem: { allowRead: ['~/.kube'] } } } },
  writesCloudKeys: { user: { sandbox: { filesystem: { allowWrite: ['~/.aws'] } } } },
  allSockets: { local: { sandbox: { network: { allowAllUnixSockets: true } } } },
  rivalDropIn: { dropIn: { sandbox: { network: { allowManagedDomainsOnly: false } } } },
  shadowed: { remote: { permissions: { defaultMode: 'acceptEdits' } } },
  openFolder: { writableBy: 'every user' },
  noBubblewrap: {
    sandbox: {
      state: 'missing',
      reason: 'bwrap is not installed',
      fix: 'Install it with `sudo apt-get install bubblewrap`.',
    },
  },
  unreadProject: { unread: 'it is not a regular file' },
  unknownClient: { clientVersion: null },
} satisfies Record<string, Habit>;
export type HabitName = keyof typeof HABITS;

/** Devices with equal profiles share one evaluation of each revision. */
export interface Profile {
  platform: Platform;
  account: string;
  habit: HabitName;
  toolkit?: ToolkitName;
  /** A second project, which allows these hosts and has these MCP servers. */
  sideProject?: { hosts: string[]; servers: JsonObject };
}

const CLIENT_VERSION = '2.1.290';
const PLACES: Record<Platform, { homes: string; client: string }> = {
  linux: { homes: '/home', client: '/usr/local/bin/claude' },
  wsl: { homes: '/home', client: '/usr/local/bin/claude' },
  macos: { homes: '/Users', client: '/opt/homebrew/bin/claude' },
  windows: { homes: 'C:\\Users', client: 'C:\\Program Files\\nodejs\\claude.cmd' },
};

function source(scope: Scope, file: string, content: JsonObject | string | null | undefined): SettingsSource {
  if (!content) return { scope, file, state: 'absent' };
  const text = typeof content === 'string' ? content : JSON.stringify(content);
  return { scope, file, ...parseSettingsFile(Buffer.from(text)) };
}

/** What a scan would find, with `installed` as the text of the agent's managed file. */
export function deviceOf(
  { platform, habit }: Profile,
  installed: string | null,
): Omit<DeviceSnapshot, 'users' | 'policy'> {
  const { dropIn, writableBy, sandbox, clientVersion = CLIENT_VERSION }: Habit = HABITS[habit];
  const { managedFile, dropInFolder } = layoutOf(platform);
  const dropIns = [
    source('managed', managedFile, installed),
    source('managed', under(dropInFolder, 'zzz-dev-tools.json'), dropIn),
  ];
  return {
    platform,
    managed: dropIns.flatMap((each) => (each.state === 'absent' ? [] : { ...each, kind: 'drop-in' })),
    writable: writableBy ? [{ file: dropInFolder, by: writableBy }] : [],
    sandbox: sandbox ?? { state: 'available' },
    clients: [{ path: PLACES[platform].client, version: clientVersion }],
    strays: [],
    gaps: [],
  };
}

export function userOf({ platform, account, habit, toolkit = 'none', sideProject }: Profile): UserSnapshot {
  const { user, project, local, remote, unread }: Habit = HABITS[habit];
  const home = under(PLACES[platform].homes, account);
  const folder = under(home, 'src/storefront');
  const shared = under(folder, '.claude/settings.json');
  const sources: SettingsSource[] = [
    unread
      ? { scope: 'project', file: shared, state: 'unscanned', reason: unread }
      : source('project', shared, project),
    source('local', under(folder, '.claude/settings.local.json'), local),
  ];
  const side = under(home, 'src/side');
  const sideFile = under(side, '.claude/settings.json');
  const sideSources = [
    source('project', sideFile, { sandbox: { network: { allowedDomains: sideProject?.hosts ?? [] } } }),
  ];
  return {
    name: account,
    home,
    sources: [
      source('user', under(home, '.claude/settings.json'), user),
      { ...source('managed', under(home, '.claude/remote-settings.json'), remote), kind: 'remote' },
    ],
    projects: [
      { folder, trusted: true, sources },
      ...(sideProject ? [{ folder: side, trusted: true, sources: sideSources }] : []),
    ],
    extensions: [
      ...extensionsOf(toolkit, home, folder),
      ...serversIn(sideProject?.servers, { scope: 'project', file: under(side, '.mcp.json') }),
    ],
    gaps: [],
  };
}
