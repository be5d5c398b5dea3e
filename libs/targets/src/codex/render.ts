import { posix } from 'node:path';
import type { PolicyContent } from '@lockstep/model';
import {
  DOMAIN_LOCK,
  formatDomainPattern,
  hasGlob,
  HOOK_SECONDS,
  isOn,
  lineOf,
  SANDBOX,
} from '@lockstep/settings';
import { codexRules } from './requirements.js';
import { stringify } from 'smol-toml';

/** The first line of every rendered file. By it the agent knows a file of its own that it has no record of. */
export const CODEX_MARK =
  '# Managed by Lockstep. lockstep-agent replaces a file that starts with this line.\n';

/** With no path denied, a user's `prefix_rule` takes commands out of the sandbox. This one need not exist. */
const STAND_IN = '~/.lockstep-keeps-codex-sandboxed';

/**
 * Codex's `requirements.toml`, byte for byte. Lists are sorted, so the order of a policy's entries is no change.
 *
 * @param hook A device's program that reports activity.
 */
export function renderCodex({ settings }: Pick<PolicyContent, 'settings'>, hook?: string | null): string {
  if (!isOn(settings, SANDBOX)) return `${CODEX_MARK}# The policy does not turn the sandbox on.\n`;
  const { allowedDomains, deniedDomains, denyRead } = codexRules(settings);
  const domains = [
    ...allowedDomains.map((pattern) => [formatDomainPattern(pattern), 'allow'] as const),
    ...deniedDomains.map((pattern) => [formatDomainPattern(pattern), 'deny'] as const),
  ];
  // Codex's globs match files only, so a folder that matches needs one for what it holds.
  const paths = denyRead.flatMap((path) => (hasGlob(path) ? [path, `${path}/**`] : path));
  const requirements = {
    allowed_sandbox_modes: ['read-only', 'workspace-write'],
    experimental_network: {
      enabled: true,
      managed_allowed_domains_only: isOn(settings, DOMAIN_LOCK),
      dangerously_allow_all_unix_sockets: false,
      dangerously_allow_non_loopback_proxy: false,
      domains: Object.fromEntries(domains.sort(([a], [b]) => (a < b ? -1 : 1))),
      unix_sockets: {},
    },
    permissions: { filesystem: { deny_read: paths.length > 0 ? paths.sort() : [STAND_IN] } },
    ...(hook && { hooks: activityHooks(hook) }),
  };
  return `${CODEX_MARK}\n${stringify(requirements).trimEnd()}\n`;
}

/** No hook follows a command that was refused a host, so the next tool call or the end of the turn reports it. */
function activityHooks(program: string): object {
  const group = (name: string): object[] => [
    { hooks: [{ type: 'command', command: lineOf([program, `codex-${name}`]), timeout: HOOK_SECONDS }] },
  ];
  return {
    managed_dir: posix.dirname(program),
    SessionStart: group('start'),
    PreToolUse: group('command'),
    Stop: group('command'),
  };
}
