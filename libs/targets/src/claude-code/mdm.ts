// A policy as the files that an MDM delivers. The client ranks them above the file that the agent installs.
import type { JsonObject, PolicyContent } from '@lockstep/model';
import { renderClaudeCode } from './render.js';
import { propertyList, uuidOf } from './property-list.js';

const PREFERENCE_DOMAIN = 'com.anthropic.claudecode';
const REGISTRY_KEY = 'SOFTWARE\\Policies\\ClaudeCode';

/** For Jamf's or Kandji's custom settings. A property list has no `null`, so such values are left out. */
export function renderPlist(content: PolicyContent): string {
  return propertyList(sortedSettings(content));
}

/** Its identifiers follow from the policy's name, so a new revision replaces the installed profile. */
export function renderMobileconfig(content: PolicyContent): string {
  const payload = (type: string, part: string): JsonObject => {
    const uuid = uuidOf(`${part} ${content.name}`);
    return {
      PayloadDisplayName: `Claude Code policy: ${content.name}`,
      PayloadIdentifier: `lockstep.${part}.${uuid}`,
      PayloadType: type,
      PayloadUUID: uuid,
      PayloadVersion: 1,
    };
  };
  const preferences = {
    PayloadContent: {
      [PREFERENCE_DOMAIN]: { Forced: [{ mcx_preference_settings: sortedSettings(content) }] },
    },
    ...payload('com.apple.ManagedClient.preferences', 'preferences'),
  };
  return propertyList({
    PayloadContent: [preferences],
    ...payload('Configuration', 'profile'),
    PayloadScope: 'System',
  });
}

/** All ASCII, so that it means the same in whichever encoding a shell saves it. */
export function renderReg(content: PolicyContent): string {
  const json = JSON.stringify(sortedSettings(content)).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const value = `"Settings"="${json.replace(/["\\]/g, '\\$&')}"`;
  return [
    'Windows Registry Editor Version 5.00',
    '',
    `[HKEY_LOCAL_MACHINE\\${REGISTRY_KEY}]`,
    value,
    '',
    '',
  ].join('\r\n');
}

function sortedSettings(content: PolicyContent): JsonObject {
  return JSON.parse(renderClaudeCode(content)) as JsonObject;
}
