// Runs a policy's tests on a sample machine, for each target that the policy binds.
import {
  bindsTarget,
  DEFAULT_TARGET,
  quoted,
  TARGET_NAMES,
  TARGET_TITLES,
  type JsonObject,
  type Platform,
  type PolicyContent,
  type TargetName,
} from '@lockstep/model';
import { settingAt } from '@lockstep/settings';
import { SAMPLE_FILE, TARGETS, type Evaluator, type Explanation, type Outcome } from '@lockstep/targets';
import { probeOf, probeText, testName, type PolicyTest } from './policy-test.js';

const SANDBOX_PLATFORMS: readonly Platform[] = ['linux', 'macos', 'wsl'];

/** A test whose expectation one target does not meet. */
export interface UnmetTest {
  test: PolicyTest;
  target: TargetName;
  /** Whether it stops a publish. Otherwise it is a warning. */
  fails: boolean;
  /** It will be met once the policy stops learning. */
  whileLearning?: true;
  /** Follows "The test". */
  message: string;
}

/**
 * Tries each test on the platforms and targets that it names, or else on all that the policy covers, for a user with
 * no settings of their own. Only the expected outcome meets it: `unknown` does not.
 */
export function unmetTests(content: PolicyContent, tests: readonly PolicyTest[]): UnmetTest[] {
  const covered = coveredPlatforms(content.settings);
  const bound = TARGET_NAMES.filter((name) => bindsTarget(content, name));
  const evaluators = new Map<string, Evaluator>();
  const evaluatorFor = (target: TargetName, platform: Platform): Evaluator => {
    const key = `${target} ${platform}`;
    const evaluator = evaluators.get(key) ?? TARGETS[target].evaluate(content, { platform });
    evaluators.set(key, evaluator);
    return evaluator;
  };
  return tests.flatMap((test) => {
    const targets = bound.filter((name) => test.targets?.includes(name) ?? true);
    if (targets.length === 0) {
      const message = `${quoted(testName(test))} is not run: the policy binds none of its targets.`;
      return [{ test, target: DEFAULT_TARGET, fails: false, message }];
    }
    return targets.flatMap((target) => {
      const results = (test.platforms ?? covered).map((platform) => ({
        platform,
        ...evaluatorFor(target, platform).explain(probeOf(test)),
      }));
      return judge(test, target, results) ?? [];
    });
  });
}

function judge(
  test: PolicyTest,
  target: TargetName,
  results: (Explanation & { platform: Platform })[],
): UnmetTest | undefined {
  const misses = results.filter(({ outcome }) => outcome !== test.expect);
  // An optional target cannot express every rule. Unless the test names it, only letting through what the test holds
  // shut is a failure: being stricter, or unknown, is not.
  const isBinding = target === DEFAULT_TARGET || test.targets !== undefined;
  const failure = misses.find(({ outcome }) => isBinding || (isOpen(outcome) && !isOpen(test.expect)));
  const miss = failure ?? misses[0];
  if (!miss) return undefined;
  const where = misses.filter(({ outcome }) => outcome === miss.outcome).map(({ platform }) => platform);
  const subject = test.name === undefined ? 'it' : quoted(probeText(test));
  const finding = `on ${where.join(', ')} ${subject} is ${miss.outcome}, not ${test.expect}`;
  const verdict = `${failure ? 'fails' : 'is not met'}${target === DEFAULT_TARGET ? '' : ` for ${TARGET_TITLES[target]}`}`;
  const message = `${quoted(testName(test))} ${verdict}: ${finding}. ${miss.reason}${decidedBy(miss)}`;
  return { test, target, fails: failure !== undefined, message };
}

function isOpen(outcome: Outcome): boolean {
  return outcome === 'allowed' || outcome === 'unsandboxed';
}

function decidedBy({ because }: Explanation): string {
  const rules = because.map(({ file, key, value }) => {
    return `${key}: ${JSON.stringify(value).slice(0, 200)}${file === SAMPLE_FILE ? '' : ` ${file}`}`;
  });
  return rules.length === 0 ? '' : ` Decided by ${rules.slice(0, 3).join(' and ')}.`;
}

/** The platforms that have a sandbox and that `enabledPlatforms` does not exempt; Linux, if that leaves none. */
export function coveredPlatforms(settings: JsonObject): Platform[] {
  const listed = settingAt(settings, 'sandbox.enabledPlatforms');
  const covered = SANDBOX_PLATFORMS.filter((platform) => !Array.isArray(listed) || listed.includes(platform));
  return covered.length > 0 ? covered : ['linux'];
}
