// What the evaluator says of one policy on the scratch machine.
import {
  claudeCodeSettings,
  itemsAt,
  LOCK_SWITCHES,
  matchesEndpoint,
  matchesWildcard,
  parseEndpoint,
} from '@lockstep/settings';
import {
  effectiveSandbox,
  explainer,
  explainExtension,
  installedPolicy,
  learningOfCommands,
  policySource,
  srtAccepts,
  valueOf,
  wantsLauncher,
  type EffectiveSandbox,
  type ExplainInput,
  type Explanation,
  type SettingsSource,
} from '@lockstep/targets';
import {
  mapLocks,
  PLATFORMS,
  type Json,
  type JsonObject,
  type LockName,
  type Platform,
  type PolicyContent,
} from '@lockstep/model';
import { LAYOUT } from '../machine/fixture.js';
import { EXTENSION_PROGRAMS, PROBE_TOOL, type ProbeExtension } from '../machine/probe-extensions.js';
import type { Fixture, LowerScope, RowOutcome, RowProbe, RuntimeName } from './matrix.js';

const FILES: Record<LowerScope, string> = {
  user: `${LAYOUT.home}/.claude/settings.json`,
  project: `${LAYOUT.project}/.claude/settings.json`,
  local: `${LAYOUT.project}/.claude/settings.local.json`,
  flag: LAYOUT.flagFile,
};
const POLICY_FILE = 'the policy';
const PLUGINS_ONLY = 'strictPluginOnlyCustomization';
export function sourcesOf({ settings }: Pick<Fixture, 'settings'>): SettingsSource[] {
  return (Object.entries(FILES) as [LowerScope, string][]).flatMap(([scope, file]): SettingsSource[] => {
    const own = settings[scope];
    if (own) return [{ scope, file, state: 'read', settings: own }];
    return scope === 'flag' ? [] : [{ scope, file, state: 'absent' }];
  });
}

export class Forecast {
  /** For a user with no settings of their own. */
  readonly rules: EffectiveSandbox;
  readonly asks: Record<LockName, boolean>;
  /** The platforms that `enabledPlatforms` does not exempt. */
  readonly listed: Platform[];
  /** Whether a device on this platform installs the launcher. */
  readonly hasLauncher: boolean;
  readonly #settings: JsonObject;
  readonly #explainers = new Map<string, ReturnType<typeof explainer>>();

  constructor(
    private readonly content: PolicyContent,
    private readonly runtime: RuntimeName,
    platform: Platform,
  ) {
    // The client is taken to be one that the policy admits. If it is not, its run says so.
    const {
      requiredMinimumVersion: _least,
      requiredMaximumVersion: _most,
      ...rest
    } = claudeCodeSettings(content);
    this.#settings = rest;
    this.hasLauncher = wantsLauncher(content, platform);
    this.rules = effectiveSandbox(this.#input({ settings: {} }, platform));
    this.asks = mapLocks(
      (lock) =>
        this.rules.enabled &&
        valueOf(this.rules, LOCK_SWITCHES[lock]) === true &&
        !(lock === 'domains' && content.learn),
    );
    const lists = this.rules.managed.entries.filter(
      ({ origin }) => origin.key === 'sandbox.enabledPlatforms',
    );
    const named = lists.flatMap(({ value }) => [value].flat());
    this.listed = PLATFORMS.filter((each) => lists.length === 0 || named.includes(each));
  }

  /** Null where the evaluator cannot say. */
  outcome(fixture: Fixture, platform: Platform, probe: RowProbe): RowOutcome | null {
    if (fixture.unlistsPlatform) return 'unsandboxed';
    if (fixture.asksToLeaveSandbox && valueOf(this.rules, 'sandbox.allowUnsandboxedCommands') !== false) {
      if (this.rules.values.has('permissions.disableBypassPermissionsMode')) return null;
      return probe.kind === 'command' ? 'unsandboxed' : 'allowed';
    }
    if (probe.by && this.keyThatStops(probe.by)) return null;
    const { outcome, because } = probe.by
      ? this.#ofExtension(probe.by, fixture, platform, probe)
      : this.#ofCommand(fixture, platform, probe);
    if (outcome === 'unknown') return null;
    const byList = outcome === 'allowed' && probe.kind === 'connect';
    return byList &&
      this.#tooBroadForSrt(
        probe,
        because.map(({ value }) => value),
      )
      ? 'blocked'
      : outcome;
  }

  /** Whether the probe gets through only because the policy learns. A test that expects a block waits for enforcement. */
  isLearned(fixture: Fixture, platform: Platform, probe: RowProbe): boolean {
    if (!this.content.learn || probe.kind !== 'connect') return false;
    const { because } = probe.by
      ? this.#ofExtension(probe.by, fixture, platform, probe)
      : this.#ofCommand(fixture, platform, probe);
    return because.some(({ key }) => key === 'learn');
  }

  /** The managed key that may keep the client from starting the project's hook or server, if there is one. */
  keyThatStops(by: ProbeExtension): string | undefined {
    const settings = this.#settings;
    const isOn = (key: string): boolean => settings[key] === true;
    if (isOn(PLUGINS_ONLY)) return PLUGINS_ONLY;
    const lock = by === 'hook' ? ['disableAllHooks', 'allowManagedHooksOnly'].find(isOn) : undefined;
    if (lock) return lock;
    const admitted = by === 'mcp' ? settings['allowedMcpServers'] : undefined;
    const admitsNone = Array.isArray(admitted) && admitted.length === 0;
    if (admitsNone && isOn('allowManagedMcpServersOnly')) return 'allowedMcpServers';
    // Under the keys below some extensions still start, so the script that replaces the client may start its own.
    if (this.runtime === 'srt' && this.hasLauncher) return undefined;
    if (admitted !== undefined) return 'allowedMcpServers';
    // A bundle withholds which kinds this list names.
    if (itemsAt(settings, PLUGINS_ONLY).length > 0) return PLUGINS_ONLY;
    const deniesTool = (rule: Json): boolean => typeof rule === 'string' && matchesWildcard(rule, PROBE_TOOL);
    return by === 'mcp' && itemsAt(settings, 'permissions.deny').some(deniesTool)
      ? 'permissions.deny'
      : undefined;
  }

  #ofCommand(fixture: Fixture, platform: Platform, probe: RowProbe): Explanation {
    const key = `${fixture.id} ${platform}`;
    const explain = this.#explainers.get(key) ?? explainer(this.#input(fixture, platform));
    this.#explainers.set(key, explain);
    const result = explain({ ...probe, found: 'file', command: LAYOUT.probeCommand });
    // The client runs a command that a lower scope excludes outside its sandbox. The launcher confines it again, unless
    // the policy allows unsandboxed retries.
    const isTakenIn =
      this.hasLauncher &&
      result.outcome === 'unsandboxed' &&
      valueOf(this.rules, 'sandbox.allowUnsandboxedCommands') === false &&
      result.because.some((rule) => rule.key === 'sandbox.excludedCommands' && rule.file !== POLICY_FILE);
    return isTakenIn ? { ...result, outcome: 'sandboxed' } : result;
  }

  #ofExtension(by: ProbeExtension, fixture: Fixture, platform: Platform, probe: RowProbe): Explanation {
    const content = { ...this.content, settings: this.#settings, additions: [] };
    const policy = installedPolicy(content, POLICY_FILE, platform);
    const input = this.#input(fixture, platform, policy.settings);
    const [{ kind, target }, line] = [probe, EXTENSION_PROGRAMS[by].path];
    return explainExtension(
      { ...input, runtime: 'claude-code' },
      policy,
      kind === 'command'
        ? { kind: 'extension', target: line }
        : { kind, target, found: 'file', extension: line },
    );
  }

  /** srt takes no `*`, `*.tld` or dotless name, so a host that only these allow stays blocked. */
  #tooBroadForSrt({ target, by }: RowProbe, deciders: unknown[]): boolean {
    const endpoint = this.runtime === 'srt' || by ? parseEndpoint(target) : null;
    const allows = this.rules.allowedDomains.filter(
      ({ pattern }) => endpoint && matchesEndpoint(pattern, endpoint),
    );
    return (
      allows.some(({ origin }) => deciders.includes(origin.value)) &&
      !allows.some(({ pattern }) => srtAccepts(pattern))
    );
  }

  #input(
    fixture: Pick<Fixture, 'settings' | 'missingPrograms' | 'nested'>,
    platform: Platform,
    settings = this.#settings,
  ): ExplainInput {
    return {
      runtime: this.runtime,
      platform,
      home: LAYOUT.home,
      project: LAYOUT.project,
      learning:
        this.content.learn &&
        (this.runtime === 'srt' ? 'lets-through' : learningOfCommands(platform, this.hasLauncher)),
      sources: [policySource(settings, POLICY_FILE), ...sourcesOf(fixture)],
      ...((fixture.missingPrograms || fixture.nested) && {
        sandbox: { state: 'missing', reason: 'it is not installed', fix: '' },
      }),
    };
  }
}
