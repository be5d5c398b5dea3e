// The client's `.claude.json`, which lists an account's projects and MCP servers. A running client rewrites it every
// few seconds with counters, costs and times. The scan is handed only the rest, so it cannot depend on those.
import { isJsonObject, type Json, type JsonObject } from '@lockstep/model';
import type { Gap } from '@lockstep/targets';
import { parse as parseAsFarAsValid } from 'jsonc-parser';
import type { Files } from '../../host/files.js';

const MAX_LIST_MIB = 128;
/** Characters. The tolerant parser is slow. */
const MAX_SALVAGED = 4 * 2 ** 20;

const OWN_KEYS = ['mcpServers', 'sandbox'];
const PROJECT_KEYS = [
  'hasTrustDialogAccepted',
  'allowedTools',
  'mcpServers',
  'disabledMcpServers',
  'enabledMcpjsonServers',
  'disabledMcpjsonServers',
];

export interface ProjectList {
  /** What the client loads from the file. Undefined when that is missing, unreadable or damaged. */
  state?: JsonObject;
  /** What can still be made out of a file that is there and has no `state`. */
  salvaged?: JsonObject;
  gaps?: Gap[];
}

/**
 * A client that cannot read the file starts without it, and one that finds it cut off does not start. Neither loads
 * anything from it, so neither is a gap.
 */
export function readProjectList(files: Files, path: string): ProjectList {
  const file = files.read(path, MAX_LIST_MIB);
  if (file.state === 'absent') return {};
  if (file.state === 'unreadable') {
    const gaps = files.find(path).closedFile ? [] : [{ file: path, reason: file.reason, fix: file.fix }];
    return { salvaged: {}, gaps };
  }
  const text = new TextDecoder().decode(file.bytes);
  try {
    const whole: unknown = JSON.parse(text);
    return isJsonObject(whole) ? { state: whatMatters(whole) } : { salvaged: {} };
  } catch {
    return { salvaged: salvage(text) };
  }
}

function whatMatters(whole: JsonObject): JsonObject {
  const entries = Object.entries(isJsonObject(whole.projects) ? whole.projects : {});
  const projects = Object.fromEntries(entries.map(([folder, entry]) => [folder, pick(entry, PROJECT_KEYS)]));
  return { ...pick(whole, OWN_KEYS), projects };
}

function pick(from: Json, keys: readonly string[]): JsonObject {
  const picked: JsonObject = {};
  if (isJsonObject(from))
    for (const key of keys) if (Object.hasOwn(from, key)) picked[key] = from[key] as Json;
  return picked;
}

function salvage(text: string): JsonObject {
  try {
    const part: unknown = parseAsFarAsValid(text.slice(0, MAX_SALVAGED));
    return isJsonObject(part) ? whatMatters(part) : {};
  } catch {
    // Nested too deeply.
    return {};
  }
}
