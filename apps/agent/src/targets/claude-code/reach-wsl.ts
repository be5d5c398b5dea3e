import type { Platform, PolicyContent } from '@lockstep/model';
import { currentPlatform } from '../../host/platform.js';

/** On Windows, makes clients in WSL obey the installed file too. A value that the author wrote wins. */
export function reachingWsl<Content extends Pick<PolicyContent, 'settings'>>(
  content: Content,
  platform: Platform = currentPlatform(),
): Content {
  if (platform !== 'windows') return content;
  return { ...content, settings: { wslInheritsWindowsSettings: true, ...content.settings } };
}
