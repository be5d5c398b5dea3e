import { quoted, type Platform, type PolicyContent } from '@lockstep/model';
import { coveredPlatforms, sampleDeviceUnder, type Explanation } from '@lockstep/targets';
import { probeOf, probeText, testName, type PolicyTest } from './policy-test.js';

/**
 * Tries each test on the platforms that it names, or else on all that the policy covers, for a user
 * with no settings of their own. Only the expected outcome passes: `unknown` does not. `message` follows "The test".
 */
export function failedTests(
  content: PolicyContent,
  tests: readonly PolicyTest[],
): { test: PolicyTest; message: string }[] {
  const devices = new Map<Platform, ReturnType<typeof sampleDeviceUnder>>();
  const covered = coveredPlatforms(content.settings);
  return tests.flatMap((test) => {
    const failures = (test.platforms ?? covered).flatMap((platform) => {
      const device = devices.get(platform) ?? sampleDeviceUnder(content, { platform });
      devices.set(platform, device);
      const result = device(probeOf(test));
      return result.outcome === test.expect ? [] : [{ platform, ...result }];
    });
    const [first] = failures;
    if (!first) return [];
    const where = failures.filter(({ outcome }) => outcome === first.outcome).map(({ platform }) => platform);
    const subject = test.name === undefined ? 'it' : quoted(probeText(test));
    const finding = `on ${where.join(', ')} ${subject} is ${first.outcome}, not ${test.expect}`;
    return [
      { test, message: `${quoted(testName(test))} fails: ${finding}. ${first.reason}${decidedBy(first)}` },
    ];
  });
}

function decidedBy({ because }: Explanation): string {
  const rules = because.map(({ file, key, value }) => {
    return `${key}: ${JSON.stringify(value).slice(0, 200)}${file === 'the policy' ? '' : ` ${file}`}`;
  });
  return rules.length === 0 ? '' : ` Decided by ${rules.slice(0, 3).join(' and ')}.`;
}
