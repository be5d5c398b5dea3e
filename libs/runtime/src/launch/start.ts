// Every decision between a policy and a running command. `lockstep-agent run` and its proofs both go through here.
import type { Dropped, EffectiveSandbox } from '@lockstep/targets';
import { isJsonObject, type JsonObject } from '@lockstep/model';
import type { Endpoint } from '@lockstep/settings';
import { makeGrantedFolders } from './granted-folders.js';
import { launch, type ClientSession, type LaunchOptions, type Sandboxed } from './launch.js';
import type { Caller, ExtensionPlaces, Surroundings } from '../planning/caller.js';
import { planLaunch } from '../planning/plan.js';

export interface StartOptions extends Pick<
  LaunchOptions,
  'command' | 'env' | 'input' | 'pipeOutput' | 'onBlocked' | 'companion'
> {
  policy: { name: string; settings: JsonObject };
  /** From `rulesFor`. */
  rules: EffectiveSandbox;
  caller: Caller;
  surroundings: Surroundings;
  /** For a hook or a server that the client starts. */
  extension?: ExtensionPlaces & Omit<ClientSession, 'repository'>;
  onWarning?: (warning: string) => void;
  learning?: Learning;
}

export interface Learning {
  /** Asked for each unlisted host, so that a new revision applies at once. Null while the policy does not learn. */
  rulesNow: () => EffectiveSandbox | null;
  onLearned?: (endpoint: Endpoint) => void;
}

export type Start =
  /** `dropped` are the path grants that are not in force. */
  | (Sandboxed & { dropped: Dropped[] })
  /** Nothing has run. The policy lets the caller run the command with no sandbox. */
  | { outcome: 'unsandboxed'; why: string }
  | { outcome: 'refused'; code: 'folder-denied' | 'sandbox-failed' | 'sandbox-unavailable'; message: string };

export async function startUnderPolicy(options: StartOptions): Promise<Start> {
  const { policy, rules, caller, surroundings, extension, onWarning, learning, ...forLaunch } = options;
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
  const { config, discard, dropped, warnings } = plan;
  for (const warning of warnings) onWarning?.(warning);
  const session = extension && { ...extension, repository: surroundings.repository };
  const whyRefused = learning && ((endpoint: Endpoint) => whyUnlistedIsRefused(learning, endpoint));
  const sandbox = await launch({ ...forLaunch, config, discard, home: caller.home, session, whyRefused });
  if (sandbox.outcome === 'started') return { ...sandbox, dropped };
  if (sandbox.outcome === 'failed') {
    const message = `The sandbox works on this machine, but not with these settings in this folder: ${sandbox.reason}${hintForRoot(sandbox.reason)}`;
    return { outcome: 'refused', code: 'sandbox-failed', message };
  }
  const why = `sandbox cannot start: ${sandbox.why.reason}. ${sandbox.why.fix}`;
  return rules.failIfUnavailable
    ? { outcome: 'refused', code: 'sandbox-unavailable', message: `The ${why}` }
    : { outcome: 'unsandboxed', why: `the ${why}` };
}

async function whyUnlistedIsRefused(
  { rulesNow, onLearned }: Learning,
  endpoint: Endpoint,
): Promise<string | null> {
  const [rules, unlisted] = [rulesNow(), 'host is not on the allow list'];
  if (!rules) return unlisted;
  const closed = await (await import('../learning/gate.js')).whyKeptClosed(rules, endpoint);
  if (closed) return `${unlisted}, and learning does not open it because ${closed}`;
  onLearned?.(endpoint);
  return null;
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
