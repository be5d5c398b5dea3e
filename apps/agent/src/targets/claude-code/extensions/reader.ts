// Reads the files that declare one account's extensions. What cannot be read is a gap, since it may declare anything.
import { isJsonObject, type Json, type JsonObject } from '@lockstep/model';
import { parseSettingsFile, type Gap } from '@lockstep/targets';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse } from 'yaml';
import { under, type Files } from '../../../host/files.js';

const MAX_MIB = 16;
const MAX_FRONT_MATTER = 64 * 1024;
/** Of folders inside a folder of agents or commands. */
const MAX_DEPTH = 4;
const UNCLEAR_FRONT_MATTER = {
  reason: 'its front matter is not valid YAML of up to 64 KiB',
  fix: 'Correct the file, or remove it.',
};

export class ExtensionReader {
  readonly gaps: Gap[] = [];
  readonly #parsed = new Map<string, Json | undefined>();

  constructor(readonly files: Files) {}

  /** Undefined for a file that is missing. One with a fault counts as far as it can be read: the client may too. */
  json(path: string): Json | undefined {
    if (!this.#parsed.has(path)) this.#parsed.set(path, this.#parse(path));
    return this.#parsed.get(path);
  }

  names(folder: string): string[] {
    const { names, obstacle } = this.files.list(folder);
    if (obstacle) this.gaps.push({ file: folder, reason: obstacle });
    return names;
  }

  isFolder(path: string): boolean {
    return this.files.find(path).stats?.isDirectory() === true;
  }

  markdownIn(folder: string, depth = 0): string[] {
    return this.names(folder).flatMap((name) => {
      const path = under(folder, name);
      if (!this.isFolder(path)) return /\.md$/i.test(name) ? [path] : [];
      const { links } = this.files.find(path);
      return depth < MAX_DEPTH && (links.length === 0 || depth === 0) ? this.markdownIn(path, depth + 1) : [];
    });
  }

  /** The YAML at the top of a skill, agent or command. Undefined for a missing file. */
  frontMatter(path: string): JsonObject | undefined {
    const bytes = this.#read(path);
    if (!bytes) return undefined;
    const text = /^\s*---\s*\n([^]*?)\n?---/.exec(new TextDecoder().decode(bytes))?.[1] ?? '';
    // Most have neither key. An escape could spell one.
    if (!/hooks|mcpServers|\\/.test(text)) return {};
    const value = text.length > MAX_FRONT_MATTER ? undefined : parseFrontMatter(text);
    if (!value) this.gaps.push({ file: path, ...UNCLEAR_FRONT_MATTER });
    return value ?? {};
  }

  #parse(path: string): Json | undefined {
    const bytes = this.#read(path);
    if (!bytes) return undefined;
    const strict = parseSettingsFile(bytes);
    if (strict.state === 'read') return strict.settings;
    try {
      return parseJsonc(new TextDecoder().decode(bytes)) as Json | undefined;
    } catch {
      return undefined;
    }
  }

  #read(path: string): Buffer | undefined {
    const file = this.files.read(path, MAX_MIB);
    if (file.state === 'unreadable') this.gaps.push({ file: path, reason: file.reason, fix: file.fix });
    return file.state === 'read' ? file.bytes : undefined;
  }
}

/**
 * The client forgives some faults: lone carriage returns, tabs, and values that need quotes. So a text that is no valid
 * YAML is read again without the keys that start nothing. Undefined if it is still unclear.
 */
function parseFrontMatter(text: string): JsonObject | undefined {
  const whole = text.replace(/\r\n?/g, '\n');
  const valid = parseYaml(whole);
  if (valid) return valid;
  const relevant = whole
    .replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))
    .split(/^(?=[^\s#-])/m)
    .filter((block) => !/^(?!hooks:|mcpServers:)[\w-]+:/.test(block));
  return parseYaml(relevant.join(''));
}

function parseYaml(text: string): JsonObject | undefined {
  try {
    const value: unknown = parse(text, { uniqueKeys: false, merge: true, logLevel: 'error' });
    return isJsonObject(value) ? value : {};
  } catch {
    return undefined;
  }
}
