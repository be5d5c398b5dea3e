// A policy's settings from Codex's `requirements.toml`, with a note on each way in which their effect differs.
import { isJsonObject, quoted, valueAt, type Json, type JsonObject } from '@lockstep/model';
import { parse, TomlError } from 'smol-toml';
import { LIMITS } from '../source.js';
import { cannotImport, type AddNote } from './layer.js';

const MODES = 'allowed_sandbox_modes';
const PROFILES = 'allowed_permission_profiles';
const DENY_READ = 'permissions.filesystem.deny_read';
/** Two names for one table. */
const NETWORKS = ['experimental_network', 'network_proxy'];
const OPEN_MODES = ['danger-full-access', 'external-sandbox', ':danger-full-access'];
const LEFT_OUT =
  "Left out: a policy cannot require this of Codex, so it ends when Lockstep's file replaces this one.";

/** Throws `invalid-import`. */
export function readCodexRequirements(file: string, text: string, addNote: AddNote): JsonObject {
  addNote(
    '',
    "These are Codex's requirements. The policy binds Claude Code too, denies credential stores such as ~/.ssh, and exempts native Windows. On each device, move this file away to let the policy in.",
  );
  const requirements = new Requirements(file, text);
  const modes = allowedModes(requirements);
  const isSandboxed = modes !== undefined && !modes.some((mode) => OPEN_MODES.includes(mode));
  const network = networkOf(requirements, addNote);
  const denyRead = deniedPaths(requirements, addNote);
  if (!isSandboxed && !network && denyRead.length === 0)
    throw cannotImport(
      file,
      `It is TOML, but has none of Codex's requirements that a policy can hold: a required sandbox (${MODES}), an enabled [experimental_network], or deny_read. A config.toml holds only defaults.`,
    );

  const key = requirements.has(PROFILES) ? PROFILES : MODES;
  if (!isSandboxed) addNote(key, 'The file allows full access. The policy forbids it.');
  else if (!modes.includes('workspace-write') || requirements.has(PROFILES))
    addNote(key, 'The policy is wider: it allows every mode and profile that keeps commands in the sandbox.');
  for (const left of requirements.unreadKeys()) addNote(left, LEFT_OUT);
  return {
    sandbox: {
      enabled: true,
      // Codex has no key for these two, and always behaves so.
      failIfUnavailable: true,
      filesystem: { allowManagedReadPathsOnly: true, ...(denyRead.length > 0 && { denyRead }) },
      enabledPlatforms: ['macos', 'linux', 'wsl'],
      ...(network && { network }),
    },
  };
}

/** Undefined where the file does not limit them. */
function allowedModes(requirements: Requirements): string[] | undefined {
  const modes = requirements.list(MODES);
  if (!requirements.has(PROFILES)) return requirements.has(MODES) ? modes : undefined;
  return requirements.table(PROFILES).flatMap(([name, isAllowed]) => (isAllowed === true ? [name] : []));
}

function networkOf(requirements: Requirements, addNote: AddNote): JsonObject | undefined {
  const table = NETWORKS.find((name) => requirements.has(name));
  if (table === undefined) return undefined;
  if (!requirements.isOn(`${table}.enabled`)) {
    requirements.table(table);
    addNote(
      table,
      'Left out: without "enabled = true" it is not in force, and a policy would open its hosts.',
    );
    return undefined;
  }
  // Lockstep's own file sets these to false.
  for (const name of ['dangerously_allow_all_unix_sockets', 'dangerously_allow_non_loopback_proxy']) {
    if (requirements.isOn(`${table}.${name}`))
      addNote(`${table}.${name}`, 'Left out: the policy turns it off.');
  }
  if (requirements.table(`${table}.unix_sockets`).length > 0)
    addNote(`${table}.unix_sockets`, 'Left out: a policy gives Codex no Unix socket.');

  const domains = requirements.table(`${table}.domains`);
  const odd = domains.find(([, verdict]) => verdict !== 'allow' && verdict !== 'deny');
  if (odd) throw requirements.wrongType(`${table}.domains.${quoted(odd[0])}`, '"allow" or "deny"');
  const hosts = (verdict: string, olderList: string): string[] => [
    ...new Set(
      [
        ...domains.flatMap(([host, its]) => (its === verdict ? [host] : [])),
        ...requirements.list(`${table}.${olderList}`),
        // `**.x` is `x` with its subdomains.
      ].flatMap((host) => (host.startsWith('**.') ? [host.slice(3), host.slice(1)] : [host])),
    ),
  ];
  const deniedDomains = hosts('deny', 'denied_domains');
  return {
    allowManagedDomainsOnly: requirements.isOn(`${table}.managed_allowed_domains_only`),
    allowedDomains: hosts('allow', 'allowed_domains'),
    ...(deniedDomains.length > 0 && { deniedDomains }),
  };
}

function deniedPaths(requirements: Requirements, addNote: AddNote): string[] {
  return [...new Set(requirements.list(DENY_READ))].filter((path) => {
    const isAnchored = /^(\/|~(\/|$))/.test(path);
    if (!isAnchored)
      addNote(DENY_READ, `${quoted(path)} is left out, so it is not denied. Start it with / or ~/.`);
    return isAnchored;
  });
}

/** The parsed file. It keeps track of the keys that were read, so that none is dropped without a word. */
class Requirements {
  private readonly values: JsonObject;
  private readonly read = new Set<string>();

  constructor(
    private readonly file: string,
    text: string,
  ) {
    if (Buffer.byteLength(text) > LIMITS.bytes) throw cannotImport(file, 'It is TOML of more than 1 MiB.');
    try {
      this.values = parse(text, { integersAsBigInt: 'asNeeded', maxDepth: LIMITS.levels }) as JsonObject;
    } catch (error) {
      // The parser's message quotes the line, which may hold a secret.
      const place = error instanceof TomlError ? ` at line ${error.line}, column ${error.column}` : '';
      throw cannotImport(file, `It is not valid TOML${place}. Codex runs no command with it; mend it first.`);
    }
  }

  has(key: string): boolean {
    return valueAt(this.values, key.split('.')) !== undefined;
  }

  isOn(key: string): boolean {
    const value = this.take(key) ?? false;
    if (typeof value !== 'boolean') throw this.wrongType(key, 'true or false');
    return value;
  }

  list(key: string): string[] {
    const value = this.take(key) ?? [];
    if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value;
    throw this.wrongType(key, 'a list of texts');
  }

  table(key: string): [string, Json][] {
    const value = this.take(key) ?? {};
    if (!isJsonObject(value)) throw this.wrongType(key, 'a table');
    return Object.entries(value);
  }

  wrongType(key: string, wanted: string): Error {
    return cannotImport(this.file, `${key} must be ${wanted}.`);
  }

  /** A table of which nothing was read is named as a whole. */
  unreadKeys(table: JsonObject = this.values, prefix = ''): string[] {
    return Object.entries(table).flatMap(([name, value]) => {
      const key = prefix + (name.includes('.') ? quoted(name) : name);
      if (this.read.has(key)) return [];
      const isPartlyRead = [...this.read].some((each) => each.startsWith(`${key}.`));
      return isPartlyRead && isJsonObject(value) ? this.unreadKeys(value, `${key}.`) : [key];
    });
  }

  private take(key: string): Json | undefined {
    this.read.add(key);
    return valueAt(this.values, key.split('.'));
  }
}
