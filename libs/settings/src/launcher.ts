// The launcher stands between the client and what it starts. This file has the settings that put it there, and what a
// policy tells it about a command line.
import { itemsAt } from './denied-entries.js';
import {
  isJsonObject,
  valueAt,
  type ExtensionRules,
  type Json,
  type JsonObject,
  type Platform,
} from '@lockstep/model';
import { sameWords, wordsOf } from './patterns/command.js';
import { withList } from './settings-in-force.js';

export const SHELL_PREFIX = 'CLAUDE_CODE_SHELL_PREFIX';
/** The keys of a settings file that hold one shell command each, which the client runs as it runs a hook. */
export const STATUS_LINE_KEYS = ['statusLine', 'subagentStatusLine', 'fileSuggestion'];

/** After this long a client gives up on a hook that reports activity, and goes on. */
export const HOOK_SECONDS = 5;

export interface LauncherFiles {
  program: string;
  /** A file that every sandbox hides. The launcher tells inside from outside by it, since no variable can forge that. */
  marker: string;
  /** The system's shell that takes the place of hardening's empty `SHELL`. */
  shell?: string | undefined;
}

/**
 * The policy's settings as a device installs them. The launcher's own hooks have two arguments, so no shell starts
 * them and no command line can pass for one.
 */
export function withLauncher(
  settings: JsonObject,
  { program, marker, shell }: LauncherFiles,
  platform: Platform,
): JsonObject {
  const hook = (name: string): JsonObject => ({ type: 'command', command: program, args: ['hook', name] });
  const added: Record<string, Json> = {
    'sandbox.credentials.files': { mode: 'deny', path: marker },
    'hooks.PreToolUse': { matcher: 'WebFetch', hooks: [{ ...hook('web-fetch'), onFailure: 'block' }] },
    ...(platform !== 'macos' && {
      'hooks.SessionStart': { hooks: [hook('session-start')] },
      'hooks.ConfigChange': { matcher: 'policy_settings|user_settings', hooks: [hook('config-change')] },
    }),
  };
  // The client starts a hook's launcher through /bin/sh, whose loader would take a project's library by these.
  const pins: JsonObject = platform === 'macos' ? {} : { GCONV_PATH: '', LD_LIBRARY_PATH: '' };
  const env: JsonObject = {
    ...pins,
    ...(isJsonObject(settings.env) && settings.env),
    [SHELL_PREFIX]: program,
  };
  if (shell && env.SHELL === '') env.SHELL = shell;
  return withItems({ ...settings, env }, added);
}

/**
 * The settings with the hooks that report refused hosts and the start of a session. Where the launcher has a hook for
 * the start, that one reports it, so that a start costs one process.
 */
export function withActivityHooks(settings: JsonObject, program: string, reportsStart: boolean): JsonObject {
  const hooks = (name: string): Json => [
    { type: 'command', command: program, args: [`claude-code-${name}`], timeout: HOOK_SECONDS },
  ];
  return withItems(settings, {
    'hooks.PostToolUse': { matcher: 'Bash', hooks: hooks('command') },
    'hooks.PostToolUseFailure': { matcher: 'Bash', hooks: hooks('command') },
    // The end of a background command reaches the model as a prompt.
    'hooks.UserPromptSubmit': { hooks: hooks('background') },
    ...(reportsStart && { 'hooks.SessionStart': { hooks: hooks('start') } }),
  });
}

/** Adds one item to the end of each list. */
function withItems(settings: JsonObject, added: Record<string, Json>): JsonObject {
  return Object.entries(added).reduce(
    (result, [key, item]) => withList(result, key.split('.'), [...itemsAt(result, key), item]),
    settings,
  );
}

/** Each handler in a `hooks` mapping, with its event. What has another shape is passed over, as the client does. */
export function handlersIn(hooks: Json | undefined): { event: string; handler: JsonObject }[] {
  return Object.entries(isJsonObject(hooks) ? hooks : {}).flatMap(([event, groups]) =>
    [groups]
      .flat()
      .flatMap((group) => valueAt(group, ['hooks']) ?? [])
      .filter(isJsonObject)
      .map((handler) => ({ event, handler })),
  );
}

/** Whether the line is one of the policy's own hooks or status lines. */
export function isPolicysOwn(settings: JsonObject, line: string): boolean {
  return (
    handlersIn(settings.hooks).some(({ handler }) => handler.command === line && !handler.args) ||
    STATUS_LINE_KEYS.some((key) => valueAt(settings, [key, 'command']) === line)
  );
}

/** Whether `unconfined` names the command. A line with pipes or variables in it is named as `[sh, -c, LINE]`. */
export function isNamedUnconfined(
  rules: ExtensionRules | undefined,
  command: string | readonly string[],
): boolean {
  const forms = typeof command === 'string' ? [wordsOf(command), ['sh', '-c', command]] : [command];
  return (rules?.unconfined ?? []).some((entry) => forms.some((words) => words && sameWords(entry, words)));
}

/** The hosts that the policy adds for the server with exactly this command line. */
export function extraHostsOf(rules: ExtensionRules | undefined, line: string): string[] {
  const words = wordsOf(line);
  return rules?.mcpServers?.find(({ command }) => words && sameWords(command, words))?.allowedDomains ?? [];
}

/** The settings with more allowed hosts. A denied host stays denied. */
export function withHosts(settings: JsonObject, hosts: readonly string[]): JsonObject {
  const key = 'sandbox.network.allowedDomains';
  return hosts.length === 0
    ? settings
    : withList(settings, key.split('.'), [...itemsAt(settings, key), ...hosts]);
}
