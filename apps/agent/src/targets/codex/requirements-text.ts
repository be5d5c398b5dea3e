import type { JsonObject, Platform, PolicyContent } from '@lockstep/model';
import { CODEX_MARK, sparesCodex, renderCodex, withAliasDenies } from '@lockstep/targets';

/** What `requirements.toml` holds on a device, whose `hook` reports activity. */
export function requirementsText(
  policy: Pick<PolicyContent, 'settings'>,
  platform: Platform,
  hook?: string | null,
): string {
  return sparesCodex(policy.settings, platform)
    ? `${CODEX_MARK}# The policy exempts ${platform}.\n`
    : renderCodex(policy, hook);
}

/** The texts that put the policy in force. The first is the one to install; the hooks that the second lacks hold no lock. */
export function textsInForce(
  policy: Pick<PolicyContent, 'settings'>,
  platform: Platform,
  hook: string | null,
): [string, string] {
  return [requirementsText(policy, platform, hook), requirementsText(policy, platform)];
}

/** Denies the agent's own folders. They are no part of the policy, so a second path to them breaks no lock. */
export function withHidden(settings: JsonObject, hidden: readonly string[]): JsonObject {
  return withAliasDenies(
    settings,
    hidden.map((path) => ({ path, forms: ['read'] })),
  );
}
