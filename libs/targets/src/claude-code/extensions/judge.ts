// What becomes of each extension on a device: confined, unconfined or blocked, and which lock that breaks.
import {
  EXTENSION_STARTS,
  EXTENSION_STATES,
  type Extension,
  type ExtensionState,
  type LockName,
} from '@lockstep/model';
import { DomainIndex, isNamedUnconfined, isPolicysOwn, lineOf, parseEndpoint } from '@lockstep/settings';
import type { Managed } from '../sources/managed.js';
import { losesHooks } from '../sources/shapes.js';
import type { Note } from '../sources/source.js';
import { launcherObstacle, type InstalledPolicy, type Obstacle } from './confinement.js';
import type { DeclaredExtension } from './declared.js';
import { Restrictions } from './restrictions.js';

export type Ruling =
  | { state: 'confined' }
  | { state: 'blocked'; by: string }
  /** `why` completes "It runs outside the sandbox, because ...". */
  | { state: 'unconfined'; permitted: true; why: string }
  | { state: 'unconfined'; permitted?: undefined; lock: LockName; message: string; remedy: string };

const NOUNS = {
  mcp: 'MCP server',
  hook: 'hook',
  'status-line': 'command',
  lsp: 'language server',
  monitor: 'monitor',
  helper: 'helper',
  plugin: 'plugin',
  skill: 'skill',
};
const NAME_IT = 'ask for its exact command line under extensions.unconfined in the policy';

/** One for each user, since a user may have managed sources of their own. */
export class ExtensionJudge {
  readonly restrictions: Restrictions;
  /** Undefined while the launcher is in force. */
  readonly obstacle: Obstacle | undefined;
  /** Why the launcher's hook does not hold WebFetch to the policy's hosts. Undefined when it does. */
  readonly webFetchObstacle: Obstacle | undefined;
  readonly #hosts = new DomainIndex<string>();

  constructor(
    readonly policy: InstalledPolicy | null,
    private readonly managed: Managed,
  ) {
    this.restrictions = new Restrictions(managed);
    this.obstacle = launcherObstacle(policy, managed);
    this.webFetchObstacle = this.obstacle ?? hookObstacle(policy, this.restrictions);
    for (const { meaning } of managed.entries)
      if (meaning && 'pattern' in meaning && !meaning.partial) this.#hosts.add(meaning.pattern, meaning.list);
  }

  /** Whether managed settings let commands reach `HOST:PORT`. */
  allows(endpoint: string | null): boolean {
    const { host, port } = parseEndpoint(endpoint ?? '') ?? {};
    const lists = host && port ? this.#hosts.covering({ reach: 'exact', host, port }) : [];
    return lists.length > 0 && !lists.includes('deniedDomains');
  }

  rule(extension: DeclaredExtension): Ruling {
    const { kind, start, command, scope, plugin } = extension;
    const by = this.restrictions.blockerOf(extension);
    if (by) return { state: 'blocked', by };
    const permitted = (why: string): Ruling => ({ state: 'unconfined', permitted: true, why });
    if (start === 'nothing') return { state: 'confined' };
    // The client sends an HTTP hook through the sandbox's proxy.
    if (start === 'http' && this.managed.values.get('sandbox.enabled')?.value === true)
      return { state: 'confined' };
    if (start === 'remote' && this.allows(extension.program)) return { state: 'confined' };
    if (start === 'remote' && this.restrictions.listsUrlOf(extension))
      return permitted('allowedMcpServers names it');

    // The launcher drops the variables that could change what a named line runs. Nothing else does.
    const isAltered = extension.setsVariables && (start !== 'shell' || this.obstacle !== undefined);
    const line = Array.isArray(command) && start === 'shell' ? lineOf(command) : command;
    if (line !== undefined && !isAltered && isNamedUnconfined(this.policy?.extensions, line))
      return permitted('the policy names it under extensions.unconfined');
    if (typeof line === 'string' && start === 'shell' && !isAltered && this.#isOwn(line))
      return permitted("it is one of the policy's own");
    if (start === 'shell' && !this.obstacle) return { state: 'confined' };
    if (this.restrictions.enablesPluginOf(extension)) return permitted('the policy turns its plugin on');
    // A local server's helper is in the user's own ~/.claude.json; a local settings file can come with a clone.
    const isUsers =
      scope === 'user' || extension.personal || (scope === 'local' && extension.key === 'headersHelper');
    if (kind === 'helper' && isUsers && plugin === undefined) return permitted('only its user can set it');
    return this.#breach(extension);
  }

  #isOwn(line: string): boolean {
    return this.policy !== null && isPolicysOwn(this.policy.settings, line);
  }

  #breach(extension: DeclaredExtension): Ruling {
    const { kind, key, name, start, program, plugin, file } = extension;
    const what = `The ${NOUNS[kind]} "${name}"${plugin ? ` of the plugin ${plugin}` : ''}`;
    let remove = 'Remove it';
    if (file.endsWith('.mcp.json'))
      remove = 'Remove it, or list it under disabledMcpjsonServers in your settings';
    if (plugin) remove = `Turn the plugin off with "claude plugin disable"`;
    const breach = (lock: LockName, message: string, remedy: string): Ruling => ({
      state: 'unconfined',
      lock,
      message: `${what} ${message}`,
      remedy,
    });
    if (start === 'remote' || start === 'http') {
      const where = program
        ? `${program}, which the policy does not list`
        : 'a host that its file does not spell out';
      const ask = program ? 'ask for the host with "lockstep-agent request domain"' : 'write its host out';
      return breach('domains', `connects to ${where}.`, `${remove}, or ${ask}.`);
    }
    if (start === 'shell' && this.obstacle) {
      const { reason, fix } = this.obstacle;
      return breach('sandbox', `runs outside the sandbox. ${reason}`, fix);
    }
    let remedy = `${remove}, or ${NAME_IT}.`;
    if (plugin) remedy = `${remove}, or ask for the plugin under enabledPlugins in the policy.`;
    else if (kind === 'hook') remedy = 'Write it as one shell command, with no "args" or "shell".';
    else if (kind === 'helper')
      remedy = `Move it to your own ${key === 'headersHelper' ? '~/.claude.json' : '~/.claude/settings.json'}, or ${NAME_IT}.`;
    return breach('sandbox', 'runs outside the sandbox: the client starts it without the launcher.', remedy);
  }
}

export interface JudgedExtensions {
  /** Each once, worst first. */
  extensions: Extension[];
  notes: Note[];
}

/** `asks` says which locks the policy has: an extension cannot break one that is off. */
export function judgeExtensions(
  declared: readonly DeclaredExtension[],
  user: string,
  judge: ExtensionJudge,
  asks: (lock: LockName) => boolean,
): JudgedExtensions {
  const rulings = declared.map((extension) => ({ extension, ruling: judge.rule(extension) }));
  const partsOf = new Map<string | undefined, typeof rulings>();
  for (const part of rulings)
    if (!partsOf.get(part.extension.plugin)?.push(part)) partsOf.set(part.extension.plugin, [part]);
  const listed = new Map<string, Extension>();
  for (const { extension, ruling: own } of rulings) {
    const parts =
      extension.kind === 'plugin' && own.state !== 'blocked' ? partsOf.get(extension.plugin) : null;
    const { start, ruling } = parts ? worstPart(parts) : { start: extension.start, ruling: own };
    const { kind, name, program, plugin, scope, file } = extension;
    const outcome = { state: ruling.state, ...('permitted' in ruling && { permitted: ruling.permitted }) };
    const record = { kind, name, program, start, ...(plugin && { plugin }), user, scope, ...outcome };
    const identity = JSON.stringify(record);
    if (!listed.has(identity)) listed.set(identity, { ...record, file });
  }
  return {
    extensions: [...listed.values()].sort((a, b) => rank(a.state) - rank(b.state)),
    notes: rulings.flatMap(({ extension, ruling }) => noteOn(extension, ruling, asks) ?? []),
  };
}

const rank = (state: ExtensionState): number => EXTENSION_STATES.indexOf(state);

/** A plugin stands as the worst of its parts that load. */
function worstPart(parts: readonly { extension: DeclaredExtension; ruling: Ruling }[]): {
  start: Extension['start'];
  ruling: Ruling;
} {
  const weight = ({ extension, ruling }: (typeof parts)[number]): number =>
    rank(ruling.state) * 100 + Number('permitted' in ruling) * 10 + EXTENSION_STARTS.indexOf(extension.start);
  const { extension, ruling } = parts.reduce((worst, part) => (weight(part) < weight(worst) ? part : worst));
  return { start: extension.start, ruling };
}

function noteOn(
  { kind, key, name, file, scope, start }: DeclaredExtension,
  ruling: Ruling,
  asks: (lock: LockName) => boolean,
): Note | undefined {
  if (ruling.state === 'confined' || (start === 'nothing' && kind !== 'plugin')) return undefined;
  const [about, what] = [{ file, scope, key, value: name }, `The ${NOUNS[kind]} "${name}"`];
  if (ruling.state === 'blocked') {
    const message = `${what} does not load, because of ${ruling.by} in managed settings.`;
    const remedy = 'Remove it, or ask for the policy to allow it.';
    return { ...about, effect: 'blocked', lock: null, message, remedy };
  }
  if (ruling.permitted) {
    const message = `${what} runs outside the sandbox, because ${ruling.why}.`;
    return { ...about, effect: 'widens', lock: null, message, remedy: 'Remove it if it is not wanted.' };
  }
  const { lock, message, remedy } = ruling;
  return { ...about, effect: 'widens', lock: asks(lock) ? lock : null, message, remedy };
}

function hookObstacle(policy: InstalledPolicy | null, restrictions: Restrictions): Obstacle | undefined {
  if (restrictions.value('disableAllHooks') === true)
    return {
      reason: "disableAllHooks stops the launcher's hook.",
      fix: 'Remove disableAllHooks from the policy.',
    };
  if (!policy || !losesHooks(policy.settings)) return undefined;
  return {
    reason:
      "One of the policy's hooks has a wrong shape, so the client runs none of them, nor the launcher's.",
    fix: 'Correct the hook that lockstep policy check names, and publish the policy.',
  };
}
