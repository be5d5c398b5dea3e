import type { Platform, PolicyContent } from '@lockstep/model';
import { CODEX_MARK, sparesCodex, renderCodex } from '@lockstep/targets';

/** What `requirements.toml` holds on a device. */
export function requirementsText(policy: Pick<PolicyContent, 'settings'>, platform: Platform): string {
  return sparesCodex(policy.settings, platform)
    ? `${CODEX_MARK}# The policy exempts ${platform}.\n`
    : renderCodex(policy);
}
