// The four locks for the Codex CLI. What defeats each was measured with the pinned client, in test/clients.
import {
  mapLocks,
  type Availability,
  type Client,
  type JsonObject,
  type Lock,
  type LockName,
  type Locks,
  type Platform,
  type TargetReport,
} from '@lockstep/model';
import {
  anchorPath,
  compareVersions,
  isOn,
  itemsAt,
  SANDBOX,
  LOCK_SWITCHES,
  matchPath,
  type PathPattern,
} from '@lockstep/settings';
import type { Gap } from '../target.js';
import type { CodexConfig, CodexEntry } from './config.js';
import { codexRules, unenforcedPaths, type CodexRules } from './requirements.js';

/** The version whose behaviour was recorded. Codex ignores keys that it does not know, so an older one may. */
export const OBSERVED_CODEX = '0.177.3';

/** Requirements that Codex ranks above the file, key by key. */
export interface Outranking {
  file: string;
  requirements: JsonObject;
  /** A user's cache of the cloud's requirements may be stale, or edited. */
  cached: boolean;
}

export interface CodexDevice {
  platform: Platform;
  /** The policy's authored settings, with its exceptions. */
  settings: JsonObject;
  /** Whether the policy learns. Codex does not: it tells only of a host that it has refused, so its list stays in force. */
  learn?: true | undefined;
  file: TargetReport['file'];
  /** Why ordinary accounts cannot read the file. */
  closed: string | undefined;
  /** `by` completes "It can be changed by ...". */
  writable: { file: string; by: string }[];
  sandbox: Availability;
  outranking: Outranking[];
  clients: Client[];
  gaps: Gap[];
}

export interface CodexUser extends Pick<CodexDevice, 'outranking' | 'clients' | 'gaps'> {
  home: string;
  /** With every link followed. */
  realPath: (path: string) => string;
  /** The projects and the TMPDIR that their configuration names. Codex opens one that lies inside a denied path. */
  workspaces: { folder: string; file: string }[];
  /** The files that set `glob_scan_max_depth`. */
  depthLimits: string[];
  /** The configuration files that their Codex may read. */
  configs: CodexConfig[];
  /** Why their Codex does not start under the policy, and the fix. */
  stopped: string | undefined;
  /** Why a second mount or a link opens a denied path, with the fix. */
  otherPath?: string | undefined;
}

export const NO_USER: CodexUser = {
  home: '/',
  realPath: (path) => path,
  workspaces: [],
  depthLimits: [],
  configs: [],
  stopped: undefined,
  outranking: [],
  clients: [],
  gaps: [],
};

const MODES = ['allowed_sandbox_modes', 'allowed_permission_profiles', 'remote_sandbox_config'];
const NETWORKS = ['experimental_network', 'network_proxy', 'permissions'];
/** The keys by which higher requirements bear on each lock. */
const DECIDING_KEYS: Record<LockName, string[]> = {
  sandbox: [...MODES, 'permissions'],
  domains: [...MODES, ...NETWORKS],
  readPaths: [...MODES, 'permissions'],
  failIfUnavailable: MODES,
};

const FILE_FAULTS = {
  foreign:
    'was not written by Lockstep, so it is left alone and the policy is not installed for Codex. Move it away, then run: sudo lockstep-agent sync',
  changed: 'differs from the policy. Run: sudo lockstep-agent sync',
  missing: 'is missing. Run: sudo lockstep-agent sync',
};

/** Never `enforced`: no requirement keeps an older Codex from starting. */
const HELD: Record<LockName, string> = {
  sandbox: 'Codex may run commands only in its sandbox. Nothing stops an older copy of it.',
  domains: "Only the policy's hosts count. Nothing stops an older copy of Codex.",
  readPaths:
    'Denied paths stay closed, unless Codex is given a folder inside one (--cd, --add-dir, TMPDIR) or another HOME.',
  failIfUnavailable: 'Without its sandbox Codex runs no command. Nothing stops an older copy of it.',
};

const LEARNING =
  "The policy is learning (learn: true), so this lock is not judged. Codex cannot learn, so the policy's list stays in its file.";

const not = (state: Exclude<Lock['state'], 'held'>, reason: string): Lock => ({ state, basis: null, reason });

function isExempt(settings: JsonObject, platform: Platform): boolean {
  const platforms = itemsAt(settings, 'sandbox.enabledPlatforms');
  return platforms.length > 0 && !platforms.includes(platform);
}

/**
 * Whether the agent installs no requirements. It spares only an exempt Windows, where Codex's unelevated sandbox
 * refuses every command once a path is denied. On any other exempt platform Codex works under them, unjudged.
 */
export function sparesCodex(settings: JsonObject, platform: Platform): boolean {
  return platform === 'windows' && isExempt(settings, platform);
}

export function isJudgedCodex({ version }: Client): boolean {
  return (compareVersions(version ?? '', OBSERVED_CODEX) ?? -1) >= 0;
}

/** For one user, or with none for the device alone. The first clause that applies decides. */
export function codexLocks(device: CodexDevice, user: CodexUser = NO_USER): Locks {
  const { settings, platform, sandbox } = device;
  return mapLocks((lock) => {
    if (!isOn(settings, SANDBOX) || !isOn(settings, LOCK_SWITCHES[lock]))
      return not('off', 'The policy does not ask for it.');
    if (isExempt(settings, platform))
      return not('exempt', `The policy exempts ${platform}, so Codex is not judged here.`);
    if (lock === 'domains' && device.learn) return not('off', LEARNING);
    const breach = whyNotInForce(device, user) ?? (lock === 'readPaths' && whyReadable(device, user));
    if (breach) return not('broken', breach);
    if (sandbox.state === 'failing' && lock !== 'failIfUnavailable')
      return not('unavailable', `The sandbox cannot start: ${sandbox.reason}. ${sandbox.fix}`);
    if (user.stopped && lock !== 'failIfUnavailable')
      return not('unavailable', `Codex does not start: ${user.stopped}.`);
    const doubt = whyUnknown(lock, device, user);
    return doubt ? not('unknown', doubt) : { state: 'held', basis: 'observed', reason: HELD[lock] };
  });
}

/** Why the rendered file does not bind this user's Codex. */
export function whyNotInForce(device: CodexDevice, user: CodexUser): string | undefined {
  const { path, state } = device.file;
  if (state !== 'installed' && state !== 'unknown') return `${path} ${FILE_FAULTS[state]}`;
  if (device.closed) return `${device.closed}. Let everyone read it: mode 0644, in folders of mode 0755.`;
  const [open] = device.writable;
  if (open) return `${open.file} can be changed by ${open.by}. Let only root write it.`;
  const unsandboxed = [...device.outranking, ...user.outranking].find(
    ({ requirements, cached }) =>
      !cached && itemsAt(requirements, 'allowed_sandbox_modes').includes('danger-full-access'),
  );
  return (
    unsandboxed &&
    `${unsandboxed.file} outranks ${path}, and allows danger-full-access. Remove that mode where it is managed.`
  );
}

/** Where a path of Codex's files really leads for this user. */
export function placeFor({ home, realPath }: CodexUser, text: string, base = home): PathPattern {
  const { path, glob } = anchorPath(text, { home, base });
  return { path: realPath(path), glob };
}

export function opensDeniedPath(entry: CodexEntry, { denyRead }: CodexRules, user: CodexUser): boolean {
  if (entry.kind !== 'path' || entry.access === 'deny') return false;
  const { path } = placeFor(user, entry.path);
  return denyRead.some((text) => matchPath(placeFor(user, text), path) !== null);
}

function whyReadable({ settings }: CodexDevice, user: CodexUser): string | undefined {
  const { workspaces, depthLimits } = user;
  const rules = codexRules(settings);
  const [unenforced] = unenforcedPaths(rules);
  if (unenforced !== undefined) return `The policy denies ${unenforced}, which Codex cannot be told to deny.`;
  const denied = rules.denyRead.map((text) => placeFor(user, text));
  const [limit] = denied.some(({ glob }) => glob) ? depthLimits : [];
  if (limit) return `${limit} sets glob_scan_max_depth, so a denied pattern misses deeper files.`;
  const inside = workspaces.find(({ folder }) =>
    denied.some((place) => ![null, folder].includes(matchPath(place, folder))),
  );
  return inside
    ? `${inside.file} names the folder ${inside.folder}, which Codex reopens inside a denied path.`
    : user.otherPath;
}

export function whyUnknown(lock: LockName, device: CodexDevice, user: CodexUser): string | undefined {
  const { platform, sandbox, file } = device;
  if (platform === 'windows')
    return 'Lockstep cannot judge Codex on Windows, where only its elevated sandbox runs commands under the policy. Run Codex in WSL2, and leave windows out of sandbox.enabledPlatforms.';
  for (const { file: higher, requirements } of [...device.outranking, ...user.outranking]) {
    const key = DECIDING_KEYS[lock].find((each) => Object.hasOwn(requirements, each));
    if (key) return `${higher} sets ${key}, and outranks ${file.path}. Remove that key where it is managed.`;
  }
  const old = [...device.clients, ...user.clients].find((client) => !isJudgedCodex(client));
  if (old) return whyNotJudged(old);
  // Codex brings its own bubblewrap, so what Claude Code lacks says nothing either way.
  if (sandbox.state !== 'available' && lock !== 'failIfUnavailable')
    return `Codex's sandbox could not be tried: ${sandbox.reason}. ${'fix' in sandbox ? sandbox.fix : 'Run: sudo lockstep-agent doctor'}`;
  const gap = [...device.gaps, ...user.gaps].find(({ locks }) => locks?.includes(lock) ?? true);
  const fix = gap?.fix ?? 'Make it readable, valid and of ordinary size, or remove it.';
  return gap && `Lockstep did not read ${gap.file}, because ${gap.reason}. ${fix}`;
}

function whyNotJudged({ path, version, running }: Client): string {
  const restart = running ? ', and end the sessions that still run it' : '';
  return version === null
    ? `The version of ${path} is not known. Upgrade it with npm, Homebrew or the app that brought it, or delete it${restart}.`
    : `${path} is ${version}. Codex is judged from ${OBSERVED_CODEX} on: upgrade it${restart}.`;
}
