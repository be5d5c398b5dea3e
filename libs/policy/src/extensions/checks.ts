// What is wrong, or worth a second look, in a policy's rules for extensions. Each remark's place is from the file's top.
import {
  error,
  isJsonObject,
  quoted,
  valueAt,
  warning,
  type JsonObject,
  type KeyPath,
  type PolicyContent,
  type Remark,
} from '@lockstep/model';
import {
  claudeCodeSettings,
  coversDomain,
  entriesIn,
  isOn,
  itemsAt,
  lineOf,
  parseDomainPattern,
  sameWords,
  SANDBOX,
  settingAt,
  SHELL_PREFIX,
} from '@lockstep/settings';
import { isShared, programOf } from '@lockstep/targets';
import type { WrittenExtensions } from './rules.js';

/** They fetch a package by name and run it. */
const PACKAGE_RUNNERS = ['npx', 'bunx', 'pnpx', 'uvx'];
/** They run what the working folder tells them to. */
const PROJECT_RUNNERS =
  /(^|\/)(np[mx]|pnp[mx]|yarn|bunx?|make|just|cargo|go|gradle|mvn|uv|poetry|pre-commit|git)$/;
const RELATIVE = /^\.\.?\/|^\w[\w./-]*\.(sh|[cm]?js|ts|py|rb|jar)$/;

/** @param own What this file wrote. An inherited entry was checked in its own file. */
export function* checkExtensions(content: PolicyContent, own: WrittenExtensions): Generator<Remark> {
  const settings = claudeCodeSettings(content);
  yield* checkConfinement(content, own);
  for (const [index, command] of (own.unconfined ?? []).entries()) {
    const at = ['extensions', 'unconfined', index];
    const message = `${quoted(lineOf(command))} runs outside the sandbox, where no domain or path rule applies.`;
    const runner = wordsIn(command).find((word) => PROJECT_RUNNERS.test(word));
    const more = runner
      ? ` ${quoted(runner)} takes code from its folder, so any project gets out through it.`
      : '';
    const fix = 'If it needs only more hosts or paths, allow those instead.';
    yield warning('unconfined-extension', at, message + more, fix);
    yield* checkCommand(command, at);
  }
  for (const [index, { command, allowedDomains }] of (own.mcpServers ?? []).entries()) {
    const at = ['extensions', 'mcpServers', index];
    yield* checkCommand(command, [...at, 'command']);
    yield* checkHosts(allowedDomains, [...at, 'allowedDomains'], settings);
    yield* checkAdmitted(command, at, settings);
  }
  yield* checkHosts(own.webFetch ?? [], ['extensions', 'webFetch'], settings);
}

function* checkConfinement(
  { settings, extensions, hardening }: PolicyContent,
  own: WrittenExtensions,
): Generator<Remark> {
  const at = ['extensions', 'confine'];
  if (!extensions?.confine) {
    if (!isOn(settings, SANDBOX) && Object.keys(own).length > 0) {
      yield warning('never-applies', ['extensions'], `extensions does nothing without ${SANDBOX}: true.`);
    } else if (own.confine === false) {
      const message =
        "Users' and projects' hooks and MCP servers run outside the sandbox, and each one that a scan finds breaks the locks.";
      yield warning('not-confined', at, message, 'Remove it once every agent can confine them.');
    } else if (own.mcpServers?.length || own.webFetch?.length) {
      const fix = hardening === 'none' ? 'Use hardening: standard.' : 'Set confine to true.';
      yield warning(
        'never-applies',
        ['extensions'],
        'These hosts do nothing while nothing is confined.',
        fix,
      );
    }
    return;
  }
  const orOff = 'Remove it, or set extensions.confine to false.';
  if (valueAt(settings, ['env', SHELL_PREFIX])) {
    const message = `${SHELL_PREFIX} is where the agent puts the launcher that confines extensions.`;
    yield error('launcher-conflict', ['settings', 'env', SHELL_PREFIX], message, orOff);
  }
  if (isOn(settings, 'sandbox.filesystem.disabled')) {
    const message =
      'With no filesystem rules, the launcher cannot tell that a command is already in the sandbox.';
    yield error('launcher-conflict', ['settings', 'sandbox', 'filesystem', 'disabled'], message, orOff);
  }
  if (isOn(settings, 'disableAllHooks')) {
    const message = "disableAllHooks also stops the hook that holds WebFetch to the policy's hosts.";
    yield warning(
      'web-fetch-open',
      ['settings', 'disableAllHooks'],
      message,
      'Use allowManagedHooksOnly instead.',
    );
  }
}

const isScript = ([program, option]: readonly string[]): boolean => program === 'sh' && option === '-c';

/** Of a line in the form `[sh, -c, LINE]`, roughly the words of that line. */
function wordsIn(command: readonly string[]): readonly string[] {
  return isScript(command) ? (command[2] ?? '').replace(/["']/g, '').split(/[\s;&|()`]+/) : command;
}

/** A named command is trusted with more, so what it runs must not be the project's to choose. */
function* checkCommand(command: readonly string[], at: KeyPath): Generator<Remark> {
  const args = command.slice(1);
  // A shell gives `~` and variables their values, and only one of those names the project.
  const relative = isScript(command)
    ? wordsIn(command).find((word) => RELATIVE.test(word) || /^\$\{?(CLAUDE_PROJECT_DIR|PWD)\}?\//.test(word))
    : command.find((word, index) =>
        index === 0 ? /^[^/].*\//.test(word) : RELATIVE.test(word) || /^(~\/|\$)/.test(word),
      );
  if (relative !== undefined) {
    const message = `${quoted(relative)} is not a fixed place, so a project could choose what this command runs.`;
    yield error('project-command', at, message, 'Write an absolute path, outside any project.');
  }
  const wanted = args.find((word) => !word.startsWith('-'));
  if (PACKAGE_RUNNERS.includes(programOf(command) ?? '') && wanted && !/.(@|==)\d/.test(args.join(' '))) {
    const message = `${quoted(wanted)} has no version, so whatever is published next is trusted too.`;
    yield warning('unpinned-package', at, message, 'Name a version, as in tracker-mcp@2.1.0.');
  }
}

function* checkHosts(hosts: readonly string[], at: KeyPath, settings: JsonObject): Generator<Remark> {
  const denies = entriesIn(settings, 'sandbox.network.deniedDomains').flatMap(
    ({ text }) => parseDomainPattern(text) ?? [],
  );
  const ofServer = at.includes('mcpServers');
  for (const [index, text] of hosts.entries()) {
    const [pattern, place] = [parseDomainPattern(text), [...at, index]];
    if (!pattern) continue;
    if (denies.some((deny) => coversDomain(deny, pattern))) {
      yield warning(
        'never-applies',
        place,
        `${quoted(text)} can never apply: it is denied, and a deny wins.`,
      );
    } else if (ofServer && !/[.:]|^localhost$/.test(pattern.host)) {
      const message = `${quoted(text)} opens nothing: the sandbox takes only names with a dot, and wildcards under them.`;
      yield warning('never-applies', place, message, 'List the hosts that are needed by name.');
    } else if (isShared(pattern)) {
      const message = `Strangers can host under ${quoted(text)}, so data can be sent to anyone.`;
      yield warning('broad-domain', place, message, 'List the hosts that are needed by name.');
    }
  }
}

function* checkAdmitted(command: string[], at: KeyPath, settings: JsonObject): Generator<Remark> {
  if (!isOn(settings, 'allowManagedMcpServersOnly') || settingAt(settings, 'allowedMcpServers') === undefined)
    return;
  const admits = itemsAt(settings, 'allowedMcpServers').some((entry) => {
    const listed = valueAt(entry, ['serverCommand']);
    return Array.isArray(listed)
      ? sameWords(listed as string[], command)
      : isJsonObject(entry) && 'serverName' in entry;
  });
  if (admits) return;
  const message = 'This server cannot start: allowedMcpServers does not list it.';
  yield warning('never-applies', at, message, 'Add its command there, as a serverCommand.');
}
