// What the evaluator says of one policy on the scratch machine.
import { effectiveSandbox, explainer, policySource, valueOf } from '@lockstep/effective';
import type { EffectiveSandbox, ExplainInput, SettingsSource } from '@lockstep/effective';
import { claudeCodeSettings, mapLocks, matchesEndpoint, parseEndpoint, PLATFORMS } from '@lockstep/settings';
import type { JsonObject, LockName, Platform, PolicyContent } from '@lockstep/settings';
import { srtAccepts } from '@lockstep/targets';
import { LAYOUT } from '../claude-code/fixture.js';
import type { Fixture, LowerScope, RowOutcome, RowProbe, RuntimeName } from './matrix.js';

const FILES: Record<LowerScope, string> = {
  user: `${LAYOUT.home}/.claude/settings.json`,
  project: `${LAYOUT.project}/.claude/settings.json`,
  local: `${LAYOUT.project}/.claude/settings.local.json`,
  flag: LAYOUT.flagFile,
};
export const LOCK_KEYS: Record<LockName, string> = {
  sandbox: 'sandbox.enabled',
  domains: 'sandbox.network.allowManagedDomainsOnly',
  readPaths: 'sandbox.filesystem.allowManagedReadPathsOnly',
  failIfUnavailable: 'sandbox.failIfUnavailable',
};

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
  readonly #settings: JsonObject;
  readonly #explainers = new Map<string, ReturnType<typeof explainer>>();

  constructor(
    content: PolicyContent,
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
    this.rules = effectiveSandbox(this.#input({ settings: {} }, platform));
    this.asks = mapLocks((lock) => this.rules.enabled && valueOf(this.rules, LOCK_KEYS[lock]) === true);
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
    const key = `${fixture.id} ${platform}`;
    const explain = this.#explainers.get(key) ?? explainer(this.#input(fixture, platform));
    this.#explainers.set(key, explain);
    const { outcome, because } = explain({ ...probe, found: 'file', command: LAYOUT.probeCommand });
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

  /** srt takes no `*`, `*.tld` or dotless name, so a host that only these allow stays blocked. */
  #tooBroadForSrt({ target }: RowProbe, deciders: unknown[]): boolean {
    const endpoint = this.runtime === 'srt' ? parseEndpoint(target) : null;
    const allows = this.rules.allowedDomains.filter(
      ({ pattern }) => endpoint && matchesEndpoint(pattern, endpoint),
    );
    return (
      allows.some(({ origin }) => deciders.includes(origin.value)) &&
      !allows.some(({ pattern }) => srtAccepts(pattern))
    );
  }

  #input(fixture: Pick<Fixture, 'settings' | 'missingPrograms'>, platform: Platform): ExplainInput {
    return {
      runtime: this.runtime,
      platform,
      home: LAYOUT.home,
      project: LAYOUT.project,
      sources: [policySource(this.#settings, 'the policy'), ...sourcesOf(fixture)],
      ...(fixture.missingPrograms && {
        sandbox: { state: 'missing', reason: 'it is not installed', fix: '' },
      }),
    };
  }
}
