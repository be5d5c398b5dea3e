// Every decision between a policy and a running command. `lockstep-agent run` and its proofs both go through here.
import { join } from 'node:path';
import type { Dropped, EffectiveSandbox } from '@lockstep/targets';
import { isJsonObject, type JsonObject } from '@lockstep/model';
import type { Endpoint } from '@lockstep/settings';
import { checkSandbox } from '../host/availability.js';
import { realLocation } from '../host/paths.js';
import { findPrograms, SYSTEM_PATH, type Programs, type ProgramSearch } from '../host/programs.js';
import type { Unavailable } from '../host/unavailable.js';
import type { Caller, ExtensionPlaces, Surroundings } from '../planning/caller.js';
import { planLaunch } from '../planning/plan.js';
import { plainPaths, type SrtConfig } from '../srt/config.js';
import { MCP_FILE } from '../srt/mounts.js';
import { UNLISTED } from '../srt/proxy.js';
import { exclusionFor, type Exclusion } from './git-exclude.js';
import { makeGrantedFolders } from './granted-folders.js';

/** For an extension, which runs beside the client and its sandboxes. */
export interface ClientSession {
  /** The client's pid. */
  client: number;
  /** Where the command starts. The launch's working folder is the project. */
  folder: string;
  /** Where to look for the sandbox's own programs, before the system's folders. */
  programPath: string | undefined;
  /** The file that each client in this project holds. See `holdPresence`. */
  presence: string;
}

export interface StartOptions {
  policy: { name: string; settings: JsonObject };
  /** From `rulesFor`. */
  rules: EffectiveSandbox;
  caller: Caller;
  surroundings: Surroundings;
  /** The command's variables. */
  env: NodeJS.ProcessEnv;
  /** For a hook or a server that the client starts. */
  extension?: ExtensionPlaces & ClientSession;
  onWarning?: (warning: string) => void;
}

/** What `launch` needs, as plain data. */
export interface SandboxPlan {
  outcome: 'planned';
  /** With absolute paths only. */
  config: SrtConfig;
  programs: Programs;
  /** How they were found. */
  search: ProgramSearch;
  /** What the command can write, with links followed. */
  writable: string[];
  /** The user's home on the host, from the account list. */
  home: string;
  /** Protected files that cannot have a placeholder, and are deleted after the command instead. */
  discard: readonly string[];
  session?: ClientSession;
  exclusion: Exclusion | null;
  /** The path grants that are not in force. */
  dropped: Dropped[];
  failIfUnavailable: boolean;
}

export type NotStarted =
  /** Nothing has run. The policy lets the caller run the command with no sandbox. */
  | { outcome: 'unsandboxed'; why: string }
  | { outcome: 'refused'; code: 'folder-denied' | 'sandbox-failed' | 'sandbox-unavailable'; message: string };

/** It looks at the disk afresh, and changes nothing there but to make granted folders. */
export function planSandbox(options: StartOptions): SandboxPlan | NotStarted {
  const { policy, rules, caller, surroundings, env, extension, onWarning } = options;
  if (rules.exemptBy.length > 0) {
    const why = `${caller.platform} is not in sandbox.enabledPlatforms of the policy ${policy.name}.`;
    return { outcome: 'unsandboxed', why };
  }
  if (!rules.enabled)
    return { outcome: 'unsandboxed', why: `the policy ${policy.name} does not set sandbox.enabled.` };

  // For an extension, the client's session has done this.
  if (!extension) makeGrantedFolders(rules, caller, surroundings.root);
  const plan = planLaunch(policy.settings, rules, surroundings, caller, extension);
  if ('closed' in plan) return { outcome: 'refused', code: 'folder-denied', message: plan.closed };
  const { config, discard = [], dropped, warnings } = plan;
  for (const warning of warnings) onWarning?.(warning);

  const { failIfUnavailable } = rules;
  const writable = plainPaths(config.filesystem.allowWrite).map(realLocation);
  const path = extension ? `${extension.programPath}:${SYSTEM_PATH}` : (env.PATH ?? SYSTEM_PATH);
  const search = { bwrapPath: config.bwrapPath, socatPath: config.socatPath, writable, path };
  const programs = findPrograms(search);
  if (!programs.available) {
    // A write grant over one of the programs must not become a way to run unconfined.
    return findPrograms({ ...search, writable: [] }).available
      ? failed("the command could replace the sandbox's own programs")
      : unavailable(programs, failIfUnavailable);
  }
  const mcpFile = join(caller.project, MCP_FILE);
  return {
    outcome: 'planned',
    config,
    programs,
    search,
    writable,
    home: caller.home,
    discard,
    session: extension,
    exclusion: programs.linux && extension ? exclusionFor(mcpFile, surroundings.repository) : null,
    dropped,
    failIfUnavailable,
  };
}

/** What follows from a `launch` that rejected. Only a trial sandbox tells whether the machine is at fault. */
export async function whyNotStarted(plan: SandboxPlan, { message }: Error): Promise<NotStarted> {
  const trial = await checkSandbox({ ...plan.search, weakerNested: plan.config.enableWeakerNestedSandbox });
  return trial.available ? failed(message) : unavailable(trial, plan.failIfUnavailable);
}

/** A project can cause this, so it never justifies running unconfined. */
function failed(reason: string): NotStarted {
  const message = `The sandbox works on this machine, but not with these settings in this folder: ${reason}${hintForRoot(reason)}`;
  return { outcome: 'refused', code: 'sandbox-failed', message };
}

function unavailable({ reason, fix }: Unavailable, failIfUnavailable: boolean): NotStarted {
  const why = `sandbox cannot start: ${reason}. ${fix}`;
  return failIfUnavailable
    ? { outcome: 'refused', code: 'sandbox-unavailable', message: `The ${why}` }
    : { outcome: 'unsandboxed', why: `the ${why}` };
}

/**
 * For the proxy's `whyRefused`.
 *
 * @param learning The rules in force, or null while the policy does not learn.
 */
export async function whyUnlistedIsRefused(
  learning: EffectiveSandbox | null,
  endpoint: Endpoint,
): Promise<string | null> {
  if (!learning) return UNLISTED;
  const closed = await (await import('../learning/gate.js')).whyKeptClosed(learning, endpoint);
  return closed ? `${UNLISTED}, and learning does not open it because ${closed}` : null;
}

function hintForRoot(reason: string): string {
  return process.geteuid?.() === 0 && reason.includes('Permission denied')
    ? ". In the sandbox, root has no special rights over other accounts' files. Run as the folder's owner."
    : '';
}

/** The policy's `env`, as far as an environment can hold it. Hardening's empty `SHELL` is for the client alone. */
export function variablesOf({ env }: JsonObject): Record<string, string> {
  const entries = Object.entries(isJsonObject(env) ? env : {}).flatMap(([name, value]) =>
    typeof value === 'object' || !/^[^=\0]+$/.test(name) ? [] : [[name, String(value)] as const],
  );
  const isShellPin = (name: string, value: string): boolean => /^(CLAUDE_CODE_)?SHELL$/.test(name) && !value;
  return Object.fromEntries(
    entries.filter(([name, value]) => !value.includes('\0') && !isShellPin(name, value)),
  );
}
