import type { Platform, PolicyContent } from '@lockstep/model';
import { CODEX_MARK, exemptsCodex, renderCodex } from '@lockstep/targets';

/**
 * What `requirements.toml` holds on a device. Where the policy exempts the platform it requires nothing: on Windows,
 * for one, Codex's unelevated sandbox refuses every command once a path is denied.
 */
export function requirementsText(policy: Pick<PolicyContent, 'settings'>, platform: Platform): string {
  return exemptsCodex(policy.settings, platform)
    ? `${CODEX_MARK}# The policy exempts ${platform}.\n`
    : renderCodex(policy);
}
