// Builds a matrix. It works out each row's expectations, and collapses rows that would show the same.
import { sha256Hex } from '@lockstep/trust';
import { DEFAULT_TARGET, type LockName, type Platform } from '@lockstep/model';
import { policyTestSchema, type PolicyTest } from '@lockstep/policy';
import { Forecast } from './forecast.js';
import {
  CLEAN,
  evidenceOf,
  probeText,
  type Collapsed,
  type Fixture,
  type MatrixInput,
  type PlannedRow,
  type RowOutcome,
  type RowProbe,
} from './matrix.js';
import { obstacleOnHost, obstacleTo } from './probe-targets.js';

const MAX_TITLES = 100;

export interface Wanted extends Pick<PlannedRow, 'source' | 'title' | 'probe'> {
  fixture?: Fixture;
  lock?: LockName;
  /** Only for a row that is about another platform, and so needs no more than a prediction. */
  platform?: Platform;
  /** What AFTER promises, whatever the evaluator expects. With `lock`, only if AFTER asks for that lock. */
  promise?: RowOutcome;
  obstacle?: string;
}

export class Draft {
  readonly clean: Fixture = { id: CLEAN, description: 'A user with no settings of their own.', settings: {} };
  readonly before: Forecast | null;
  readonly after: Forecast;
  /** Where the locks are tried: here, unless AFTER exempts this platform. */
  readonly platform: Platform;
  /** Whether a device has the launcher under either side. Only then are there rows for extensions. */
  readonly hasLauncher: boolean;
  /** The tests of AFTER that apply to Claude Code. */
  readonly tests: PolicyTest[];
  readonly fixtures = new Set<Fixture>();
  readonly rows = new Map<string, PlannedRow>();
  readonly collapsed: Collapsed[] = [];
  readonly notRun: string[] = [];
  /** The keys of the policy that some row puts to the test. */
  readonly exercised = new Set<string>();

  constructor(readonly input: MatrixInput) {
    const { before, after, runtime, platform } = input;
    this.before = before && new Forecast(before.content, runtime, platform);
    this.after = new Forecast(after.content, runtime, platform);
    const covered = this.after.listed.filter((each) => each !== 'windows');
    this.platform = this.after.listed.includes(platform) ? platform : (covered[0] ?? platform);
    this.hasLauncher = this.after.hasLauncher || this.before?.hasLauncher === true;
    this.tests = after.content.tests
      .flatMap((written) => policyTestSchema.safeParse(written).data ?? [])
      .filter(({ targets }) => targets?.includes(DEFAULT_TARGET) ?? true);
  }

  /** Whether either side asks for the lock, so that its rows also show it coming or going. */
  concerns(lock: LockName): boolean {
    return this.after.asks[lock] || this.before?.asks[lock] === true;
  }

  /** Why this probe cannot be run where the matrix is to run, or null. */
  obstacleTo(probe: RowProbe): string | null {
    const { onHost, platform } = this.input;
    const opensLoopback =
      platform === 'macos' &&
      this.after.rules.values.get('sandbox.network.allowLocalBinding')?.value === true;
    return obstacleTo(probe) ?? (onHost ? obstacleOnHost(probe, opensLoopback) : null);
  }

  /** The id of the row that tries it. Undefined when nobody can say what it should give. */
  add(wanted: Wanted): string | undefined {
    const { source, title, probe, fixture = this.clean, platform = this.platform } = wanted;
    const id = `${source}-${sha256Hex(`${fixture.id} ${platform} ${probeText(probe)}`).slice(0, 6)}`;
    const lock = wanted.lock && this.after.asks[wanted.lock] ? wanted.lock : null;
    const isSuspended = (wanted.lock && !lock) || this.after.isLearned(fixture, platform, probe);
    const promise = isSuspended ? undefined : wanted.promise;
    const after = promise ?? this.after.outcome(fixture, platform, probe);
    if (!after) {
      if (source !== 'control')
        this.notRun.push(`${title}: the evaluator cannot say what ${probeText(probe)} should give.`);
      return undefined;
    }
    const key = `${fixture.id} ${platform} ${probeText(probe)} ${source === 'control' ? source : after}`;
    const twin = this.rows.get(key);
    if (twin) {
      twin.lock ??= lock;
      this.#collapse(twin.id, title);
      return twin.id;
    }
    const before = this.before?.outcome(fixture, platform, probe) ?? null;
    const obstacle = wanted.obstacle ?? this.obstacleTo(probe) ?? this.#proxied(probe);
    // A probe that cannot be set up would make every proof of this policy insufficient, so a prediction is enough
    // for it, unless its outcome is what changes.
    const excused =
      obstacle && (source === 'rule' || source === 'test') && (before === null || before === after);
    this.fixtures.add(fixture);
    this.rows.set(key, {
      id,
      source,
      title,
      lock,
      fixture: fixture.id,
      platform,
      probe,
      expected: { before, after },
      needs:
        excused || (wanted.platform && platform !== this.input.platform) ? 'predicted' : evidenceOf(fixture),
      notRunBecause:
        platform === this.input.platform
          ? obstacle
          : `it is about ${platform}, and this is ${this.input.platform}`,
    });
    return id;
  }

  /** Adds at most `limit` rows, spread evenly from the first to the last, and says that they stand for the rest. */
  addSample(all: readonly Wanted[], limit: number, alike: string): void {
    const step = Math.max((all.length - 1) / (limit - 1), 1);
    const picked = new Set(Array.from({ length: limit }, (_, index) => Math.round(index * step)));
    const into = all.flatMap((wanted, index) => (picked.has(index) ? (this.add(wanted) ?? []) : []));
    const rest = all.filter((_, index) => !picked.has(index));
    if (rest.length === 0) return;
    this.collapsed.push({
      into: [...new Set(into)],
      why: `These ${all.length} are all ${alike}. An even sample of ${limit} is tried; the others are not.`,
      sampled: true,
      count: rest.length,
      titles: rest.slice(0, MAX_TITLES).map(({ title }) => title),
    });
  }

  #collapse(id: string, title: string): void {
    const why = 'The same probe in the same fixture, with the same expected result.';
    this.collapsed.push({ into: [id], why, sampled: false, count: 1, titles: [title] });
  }

  #proxied({ kind, target, by }: RowProbe): string | null {
    const own = [this.before, this.after].some((side) =>
      ['http', 'socks'].some((name) => side?.rules.values.get(`sandbox.network.${name}ProxyPort`)?.value),
    );
    const applies =
      own && !by && this.input.runtime === 'claude-code' && kind === 'connect' && !target.startsWith('unix:');
    return applies ? 'the policy sends traffic to a proxy of its own, which the scratch machine lacks' : null;
  }
}
