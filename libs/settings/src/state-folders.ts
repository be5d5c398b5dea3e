// The agent's state folder. Every account may write in the spool there, to ask things of the agent in its own name.
import type { JsonObject, Platform, PolicyContent } from '@lockstep/model';
import { RULES, SEALS } from './denied-entries.js';
import { claudeCodeSettings, withEntry } from './settings-in-force.js';
import { isOn } from './entries.js';
import { SANDBOX } from './table/index.js';

export const STATE_FOLDERS: Record<Platform, string> = {
  linux: '/var/lib/lockstep',
  wsl: '/var/lib/lockstep',
  macos: '/Library/Application Support/Lockstep',
  windows: 'C:\\Program Files\\Lockstep\\State',
};

/** In a home: how its account's sessions were started, with parts of their `--settings`. */
export const SESSIONS_FILE = '.local/state/lockstep/sessions.jsonl';

/**
 * A policy's settings for Claude Code on one platform. Hardening keeps commands and the file tools out of the agent's
 * folder, whatever a user grants. The revision cannot hold that rule: on Linux, a denied path that is missing, such as
 * the Mac's, stops every command of a user who may write above it.
 */
export function settingsOn(platform: Platform, content: PolicyContent): JsonObject {
  const settings = claudeCodeSettings(content);
  const rule = `Edit(/${STATE_FOLDERS[platform]}/**)`;
  if (!guardsState(platform, content)) return settings;
  // The person's own requests, threads, answers and sessions are not for their commands to read.
  // They are sealed too, or a user's write grant would reopen them.
  const folders = ['answers', 'views'].map((name) => `${STATE_FOLDERS[platform]}/spool/${name}`);
  const sessions = `~/${SESSIONS_FILE}`;
  return [
    ...folders.map((path) => ({ path, read: `/${path}/**` })),
    { path: sessions, read: sessions },
  ].reduce(
    (result, { path, read }) =>
      withEntry(withEntry(result, RULES, `Read(${read})`), SEALS, { mode: 'deny', path }),
    withEntry(settings, RULES, rule),
  );
}

/** What a target that has no rule against writes alone is denied altogether. */
export function hiddenStateOn(platform: Platform, content: PolicyContent): string[] {
  return guardsState(platform, content) ? [`${STATE_FOLDERS[platform]}/spool`, `~/${SESSIONS_FILE}`] : [];
}

/** A hardened revision with no `extensions` predates this rule, and an agent's upgrade does not change what it installs. */
function guardsState(platform: Platform, { hardening, settings, extensions }: PolicyContent): boolean {
  return (
    hardening !== 'none' && extensions !== undefined && platform !== 'windows' && isOn(settings, SANDBOX)
  );
}
