import type {
  Availability,
  Extension,
  ExtensionState,
  JsonObject,
  Labels,
  Locks,
  OptionalTargetName,
  Platform,
  PolicyContent,
} from '@lockstep/model';
import { claudeCodeSettings } from '@lockstep/settings';
import {
  explain,
  extensionForecaster,
  forecastEntry,
  judgePolicy,
  policySource,
  SAMPLE_FILE,
  TARGETS,
  type EntryForecast,
  type LocalEntry,
  type SampleMachine,
} from '@lockstep/targets';
import { HOME, PROJECT, requiredBy } from '../../policies/index.js';

const ANSWER = Symbol('answer');

/** How one policy would fare on a device. A fleet repeats itself, so each question is worked out once. */
export class PolicyForecaster {
  readonly name: string;
  readonly match: Labels;
  readonly priority: number;
  readonly settings: JsonObject;
  /** The features without which an agent refuses this revision. */
  readonly requires: string[];
  private readonly answers = new Map<unknown, unknown>();

  constructor(
    readonly content: PolicyContent,
    readonly digest: string,
    signed: string,
  ) {
    this.name = content.name;
    this.match = content.match;
    this.priority = content.priority;
    this.settings = claudeCodeSettings(content);
    this.requires = requiredBy(signed);
  }

  /** Why the platform is exempt, if it is. */
  exemption(platform: Platform): string | undefined {
    return this.once(['exemption', platform], () => {
      const { state, reason } = judgePolicy({ settings: this.settings, file: SAMPLE_FILE }, platform).locks
        .sandbox;
      return state === 'exempt' ? reason : undefined;
    });
  }

  /** Why a client would refuse to start, if it would. With no `version`, the policy's bounds on it are left aside. */
  refusal(platform: Platform, sandbox: Availability, version?: string): string | undefined {
    return this.once(['refusal', platform, version, ...Object.values(sandbox)], () => {
      const { outcome, reason } = explain(
        {
          runtime: 'claude-code',
          platform,
          home: HOME,
          project: PROJECT,
          sandbox,
          sources: [policySource(version === undefined ? this.rules : this.bounds, SAMPLE_FILE)],
          clients: version === undefined ? [] : [{ path: '', version }],
        },
        { kind: 'command', target: 'true' },
      );
      return outcome === 'refused-to-start' ? reason : undefined;
    });
  }

  /** What becomes of an entry that takes effect under `before`. */
  forecastEntry(entry: LocalEntry, platform: Platform, before: PolicyForecaster | null): EntryForecast {
    return this.once(['entry', entry, platform, before?.digest], () =>
      forecastEntry(entry, {
        platform,
        home: HOME,
        project: PROJECT,
        before: [policySource(before?.rules ?? {}, SAMPLE_FILE)],
        after: [policySource(this.rules, SAMPLE_FILE)],
        policy: { settings: this.rules, file: SAMPLE_FILE, extensions: this.content.extensions },
      }),
    );
  }

  /** What it makes of an extension. Null where the report does not tell. */
  stateOf(extension: Extension, platform: Platform): ExtensionState | null {
    const { kind, name, program, start, plugin, scope, permitted } = extension;
    return this.once(['extension', platform, kind, name, program, start, plugin, scope, permitted], () =>
      this.once(['forecaster', platform], () => extensionForecaster(this.content, platform))(extension),
    );
  }

  /** An optional target's locks on a machine that has this policy installed, and nothing else. */
  locksOf(target: OptionalTargetName, machine: SampleMachine): Locks {
    return this.once(['locks', target, machine], () =>
      TARGETS[target].evaluate(this.content, machine).locks(),
    );
  }

  /** Whether it closes anything to an optional target that `before` leaves open. */
  tightens(target: OptionalTargetName, before: PolicyForecaster): boolean {
    return this.once(['tightens', target, before.digest], () =>
      TARGETS[target].diff(this.content, before.content).some(({ direction }) => direction === 'widens'),
    );
  }

  /** Equal for two policies that name the same servers and command lines, which is what a report cannot be matched with. */
  get namedExtensions(): string {
    const { allowManagedMcpServersOnly, allowedMcpServers, deniedMcpServers } = this.settings;
    const { confine, unconfined } = this.content.extensions ?? {};
    return this.once(['named'], () =>
      JSON.stringify([confine, unconfined, allowManagedMcpServersOnly, allowedMcpServers, deniedMcpServers]),
    );
  }

  /** The settings that bound the client's version. */
  get bounds(): JsonObject {
    return Object.fromEntries(Object.entries(this.settings).filter(([key]) => isBound(key)));
  }

  private get rules(): JsonObject {
    return Object.fromEntries(Object.entries(this.settings).filter(([key]) => !isBound(key)));
  }

  /** Each part of a question leads to a further map. That is quicker than one key made of all its parts. */
  private once<T>(question: unknown[], work: () => T): T {
    let answers = this.answers;
    for (const part of question) {
      const key = typeof part === 'object' && part !== null ? JSON.stringify(part) : part;
      let further = answers.get(key) as typeof answers | undefined;
      if (!further) answers.set(key, (further = new Map()));
      answers = further;
    }
    if (!answers.has(ANSWER)) answers.set(ANSWER, work());
    return answers.get(ANSWER) as T;
  }
}

function isBound(key: string): boolean {
  return key === 'requiredMinimumVersion' || key === 'requiredMaximumVersion';
}
