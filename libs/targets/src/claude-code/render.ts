// The agent bundles this file, so it stays free of the policy reader and its libraries.
import { isJsonObject, type Json, type PolicyContent } from '@lockstep/model';
import { claudeCodeSettings } from '@lockstep/settings';

export { claudeCodeSettings };

/** The installed file, byte for byte. Keys are sorted, so it does not depend on how `content` was stored. */
export function renderClaudeCode(content: Pick<PolicyContent, 'settings' | 'additions'>): string {
  const sorted = (_key: string, value: Json): Json =>
    isJsonObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return `${JSON.stringify(claudeCodeSettings(content), sorted, 2)}\n`;
}
