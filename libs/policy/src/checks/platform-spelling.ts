import { PLATFORMS, type Json, type Platform } from '@lockstep/model';
import { error, quoted, warning, type KeyPath, type Remark } from '../remark.js';

const ALIASES = new Map<string, Platform>([
  ...PLATFORMS.map((platform) => [platform, platform] as const),
  ['darwin', 'macos'],
  ['mac', 'macos'],
  ['osx', 'macos'],
  ['macosx', 'macos'],
  ['wsl2', 'wsl'],
  ['win', 'windows'],
  ['win32', 'windows'],
]);
const CHOICES = `Choose from ${PLATFORMS.join(', ')}`;

/** The client takes any other name as "not this platform", so each is corrected or refused. */
export function respellPlatforms(list: Json[], at: KeyPath, remarks: Remark[]): Json[] {
  if (list.length === 0) {
    const message = 'An empty enabledPlatforms turns the sandbox off on every platform.';
    remarks.push(error('no-platforms', at, message, `${CHOICES}, or leave the key out for all of them.`));
  }
  return list.map((item, index) => {
    const written = typeof item === 'string' ? item : JSON.stringify(item);
    const platform = ALIASES.get(written.toLowerCase().replace(/[\s_-]/g, ''));
    if (platform === undefined) {
      const message = `${quoted(written)} is not a platform; where the list does not name the platform, the sandbox is off.`;
      remarks.push(error('unknown-platform', [...at, index], message, `${CHOICES}.`));
    } else if (platform !== written) {
      const message = `${quoted(written)} is corrected to "${platform}"; as written it would turn the sandbox off there.`;
      remarks.push(warning('platform-corrected', [...at, index], message, `Write "${platform}".`));
    }
    return platform ?? item;
  });
}
