// A policy as the files that an MDM delivers. The client ranks them above the file that the agent installs.
import { createHash } from 'node:crypto';
import type { Json, JsonObject, PolicyContent } from '@lockstep/settings';
import { renderClaudeCode } from './claude-code.js';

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

/** Written here because the agent bundles this library, and would carry a whole XML parser with a package's writer. */
function propertyList(value: JsonObject): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
    '<plist version="1.0">',
    ...elementLines(value),
    '</plist>\n',
  ].join('\n');
}

function elementLines(value: Json): string[] {
  const around = (tag: string, lines: string[]): string[] =>
    lines.length === 0 ? [`<${tag}/>`] : [`<${tag}>`, ...lines.map((line) => `\t${line}`), `</${tag}>`];
  if (value === null) return [];
  if (typeof value === 'boolean') return [`<${value}/>`];
  if (typeof value === 'string') return [`<string>${xmlText(value)}</string>`];
  if (typeof value === 'number')
    return [Number.isSafeInteger(value) ? `<integer>${value}</integer>` : `<real>${value}</real>`];
  if (Array.isArray(value)) return around('array', value.flatMap(elementLines));
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return around(
    'dict',
    entries.flatMap(([key, item]) => [`<key>${xmlText(key)}</key>`, ...elementLines(item)]),
  );
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };

function xmlText(text: string): string {
  if (/[^\t\n\r -\ufffd]/.test(text)) {
    const message = 'A setting holds a control character, which an XML property list cannot.';
    throw Object.assign(new Error(message), { code: 'unrenderable' });
  }
  return text.replace(/[&<>\r]/g, (character) => ENTITIES[character] ?? character);
}

/** A version 8 UUID, as RFC 9562 makes one from a name with SHA-256. */
function uuidOf(name: string): string {
  const hex = createHash('sha256').update(`lockstep ${name}`).digest('hex').toUpperCase();
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}
