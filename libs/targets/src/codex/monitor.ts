// Which entries of a user's own Codex configuration work today, and would stop under a monitored revision.
import { LOCK_NAMES, type Finding, type JsonObject } from '@lockstep/model';
import { coversDomain, DOMAIN_LOCK, isOn, SANDBOX } from '@lockstep/settings';
import { codexEntries, fullAccessWithoutPrompts, startingLayers, type CodexEntry } from './config.js';
import {
  sparesCodex,
  opensDeniedPath,
  whyNotInForce,
  whyUnknown,
  type CodexDevice,
  type CodexUser,
} from './locks.js';
import { codexRules } from './requirements.js';

export interface CodexComparison {
  stopped: (Pick<Finding, 'file' | 'scope' | 'key' | 'value'> & { reason: string })[];
  /** How many things could not be compared. */
  unjudged: number;
}

/** What the agent found for one user beside their configuration. */
export interface CodexToday {
  /** The settings in force, or null where the policy in force does not bind Codex. */
  settings: JsonObject | null;
  /** Why their Codex does not start under those. */
  stopped: string | undefined;
  /** Their files with a `prefix_rule` that allows a command. */
  ruleFiles: string[];
}

const LONGEST_VALUE = 300;

/** `device` and `user` were scanned under the monitored revision's settings. */
export function compareCodex(device: CodexDevice, user: CodexUser, today: CodexToday): CodexComparison {
  const binds = (settings: JsonObject): boolean =>
    isOn(settings, SANDBOX) && !sparesCodex(settings, device.platform);
  if (!binds(device.settings)) return { stopped: [], unjudged: 0 };
  // The agent would write its file, unless someone else's is there.
  const state = device.file.state === 'foreign' ? 'foreign' : 'installed';
  if (whyNotInForce({ ...device, file: { ...device.file, state } }, user))
    return { stopped: [], unjudged: 1 };

  const before = today.settings && binds(today.settings) ? stopper(today.settings, user) : undefined;
  const after = stopper(device.settings, user);
  const stopped: CodexComparison['stopped'] = codexEntries(user.configs).flatMap((entry) => {
    const { file, scope, key, value } = entry;
    const reason = scope === 'managed' || before?.(entry) ? undefined : after(entry);
    const shown = typeof value === 'string' ? value.slice(0, LONGEST_VALUE) : value;
    return reason ? [{ file, scope, key, value: shown, reason }] : [];
  });
  // A rule's pattern is a command line, which may hold a secret.
  for (const file of before ? [] : today.ruleFiles)
    stopped.push({
      file,
      scope: 'user',
      key: 'prefix_rule',
      reason: 'Its commands would run in the sandbox.',
    });
  if (user.stopped && !today.stopped) {
    const reason = `Codex would not start: ${user.stopped}.`;
    stopped.push({ file: `${user.home}/.codex`, scope: 'user', key: 'deny_read', reason });
  }
  return { stopped, unjudged: Number(LOCK_NAMES.some((lock) => whyUnknown(lock, device, user))) };
}

/** Says why an entry has no effect under these settings, which turn the sandbox on. */
function stopper(settings: JsonObject, user: CodexUser): (entry: CodexEntry) => string | undefined {
  const rules = codexRules(settings);
  const fatal = fullAccessWithoutPrompts(startingLayers(user.configs));
  return (entry) => {
    if (entry.kind === 'full-access' && entry.file === fatal?.file)
      return 'Codex would not start, because approval_policy is "never" as well.';
    if (entry.kind === 'full-access') return 'Codex may run commands only in its sandbox.';
    if (entry.kind === 'open-network') return 'Commands reach only the hosts that are listed.';
    if (entry.kind === 'sockets') return 'Codex is given no Unix socket.';
    if (opensDeniedPath(entry, rules, user)) return 'Codex does not start with a grant inside a denied path.';
    if (entry.kind !== 'host' || !entry.allows) return undefined;
    const within = (list: typeof entry.patterns): boolean[] =>
      entry.patterns.map((pattern) => list.some((outer) => coversDomain(outer, pattern)));
    if (within(rules.deniedDomains).includes(true)) return 'The host is denied.';
    const isUnlisted = isOn(settings, DOMAIN_LOCK) && within(rules.allowedDomains).includes(false);
    return isUnlisted ? "Only the policy's hosts count." : undefined;
  };
}
